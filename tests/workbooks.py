"""Makes and reads workbooks without Headrace."""

import io
import zipfile

import openpyxl

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(rows=None, *, epoch=None, iso_dates=False, **sheets):
    """By openpyxl. A cell may be a pair of its value and its number format."""
    book = openpyxl.Workbook(iso_dates=iso_dates)
    book.remove(book.active)
    if epoch:
        book.epoch = epoch
    for name, lines in (sheets or {"Data": rows}).items():
        sheet = book.create_sheet(name)
        for row, line in enumerate(lines, 1):
            for column, cell in enumerate(line, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, None)
                made = sheet.cell(row, column, value)
                if code:
                    made.number_format = code
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def from_xml(rows, strings=None, encoding="utf-8"):
    """A workbook with that content in its `sheetData`, and in its table of shared strings."""

    def relations(**targets):
        each = (
            f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return f"<Relationships>{''.join(each)}</Relationships>"

    sheet = f'<x:worksheet xmlns:x="{MAIN}" xmlns="{MAIN}"><x:sheetData>{rows}</x:sheetData>'
    parts = {
        "_rels/.rels": relations(officeDocument="/book/main.xml"),
        "book/main.xml": f'<workbook xmlns:r="{RELATIONS}"><sheets>'
        '<sheet name="S" r:id="worksheet"/></sheets></workbook>',
        "book/_rels/main.xml.rels": relations(worksheet="../S.xml", sharedStrings="texts.xml"),
        "s.xml": f"{sheet}</x:worksheet>".encode(encoding),
    }
    return zipped(parts | ({"book/texts.xml": f"<sst>{strings}</sst>"} if strings else {}))


def text_cell(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def opened(data):
    return openpyxl.load_workbook(io.BytesIO(data))


def values(sheet):
    return [list(row) for row in sheet.iter_rows(values_only=True)]
