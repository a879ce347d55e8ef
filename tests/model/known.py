"""Disagreements that are open. They are counted under these titles, but do not fail a run.

Remove each once the program or the manual has changed.
"""

import trust

ONE_KEY = "known: once a file of a bundle fails, the others are judged by one key alone"
TWICE = "known: --only-new and --add report an excluded name of the bundle in both `files` and `skipped`"
REPORT = "known: after wrong usage, the report is written where the serial file or the revoked keys belong"
RAW = "known: --raw accepts --threshold 1"


def title(model, kind, detail):
    command = model.command
    if command.bundle and not model.signing and len(command.keys) > 1:
        failed = any(
            0 not in outcome and (name not in model.verdicts or model.verdicts[name].statuses == {trust.OTHER})
            for name, outcome in model.files.items()
        )
        if failed and (kind == "signers" or kind in ("files", "status") and " is valid, not " in detail):
            return ONE_KEY
    if kind == "twice" and model.before.keys() & model.skipped.keys():
        return TWICE
    guarded = command.report in (command.serial_file, *command.revoked)
    misused = command.raw or command.serial_file and command.min_serial is not None
    if kind == "stray output" and guarded and misused and detail == ascii(command.report):
        return REPORT
    others = command.serial_file or command.at or command.min_serial is not None
    if kind in ("exit", "WRONG EXIT 0") and command.raw and command.threshold == 1 and not others:
        return RAW
    return kind
