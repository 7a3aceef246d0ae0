"""Tables as the bytes of a file."""

import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from leastwise.tables.files import ARROW_FILE, PARQUET


def written(table, media_type, compression=None, rows=None):
    sink = io.BytesIO()
    if media_type == PARQUET:
        pq.write_table(table, sink, compression=compression, row_group_size=rows)
    else:
        new = pa.ipc.new_file if media_type == ARROW_FILE else pa.ipc.new_stream
        with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(table, rows)
    return sink.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def rezipped(body, change):
    with (
        zipfile.ZipFile(io.BytesIO(body)) as old,
        zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets/" in name else old.read(name))
    return sink.getvalue()
