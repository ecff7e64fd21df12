"""A frame's first rows as a table for a notebook."""

from html import escape

_LONGEST = 80


def _cell(value: object) -> str:
    if value is None:
        return "<td><i>null</i></td>"
    text = str(value)
    return f"<td>{escape(text if len(text) <= _LONGEST else text[:_LONGEST] + '…')}</td>"


def html_table(
    columns: dict[str, str], rows: list[list[object]], is_cut: bool, partial_steps: list[str]
) -> str:
    """Takes what `_engine.peek` gives."""
    caption = f"{'The first ' if is_cut else ''}{len(rows)} row{'' if len(rows) == 1 else 's'}."
    if partial_steps:
        caption += f" Only the first rows of the sources reached {', '.join(partial_steps)}."
    headings = "".join(
        f"<th>{escape(name)}<br><small>{escape(kind)}</small></th>"
        for name, kind in columns.items()
    )
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return (
        f"<table><caption>{escape(caption)}</caption>"
        f"<thead><tr>{headings}</tr></thead><tbody>{body}</tbody></table>"
    )
