"""The regions of a page that hold measured figures."""

from pathlib import Path


def replace_region(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"there is no region from {begin} to {end}")
    return f"{before}{begin}\n\n{text}\n\n{end}{after}"


def write_whole(file: Path, text: str) -> None:
    partial = file.with_name(f"{file.name}.partial")
    partial.write_text(text)
    partial.replace(file)
