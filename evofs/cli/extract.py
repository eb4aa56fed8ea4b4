from evofs.cli import options
from evofs.cli.common import conclude, working
from evofs.core.wording import counted
from evofs.data.source import Source


def extract(
    source: Source,
    running: options.Running,
    out: options.TableFile,
    features: options.Features = None,
    device: options.Device = None,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Turn audio into a table of features."""
    from evofs.workflows.extract import extract

    with working(running) as runner:
        result = extract(source, features, out, runner, device=device, overwrite=overwrite)
    size = f"{counted(result['rows'], 'row')} of {counted(result['features'], 'feature')}"
    conclude(result, running, f"Wrote {size} to {out}.")
