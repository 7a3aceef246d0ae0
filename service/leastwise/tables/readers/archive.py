"""A zip file that holds one table."""

import io
import zipfile
from pathlib import PurePosixPath

from leastwise import budget, costs
from leastwise.errors import LeastwiseError, listing
from leastwise.limits import enforce
from leastwise.tables.files import TABLE_SUFFIXES, File
from leastwise.tables.readers.reader import blaming_the_file

_BLOCK_BYTES = 1 << 24
# Each entry takes at least 46 bytes of the directory, and some hundreds as an object.
_LARGEST_DIRECTORY = 100_000
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def table_in(archive: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """The member that is the table, or None if the archive is itself a workbook."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    if any(member.filename.lower() in _WORKBOOK_PARTS for member in members):
        return None
    paths = {member: PurePosixPath(member.filename.lower()) for member in members}
    # macOS adds a hidden twin of each file.
    tables = [member for member, path in paths.items() if path.suffix in TABLE_SUFFIXES and path.name[0] != "."]
    # Beside another table, a .txt is its description.
    tables = [member for member in tables if paths[member].suffix != ".txt"] or tables
    if len(tables) == 1:
        return tables[0]
    if tables:
        detail = (
            f"The zip file holds several tables: {listing(member.filename for member in tables)}. Send one of them."
        )
        raise LeastwiseError("invalid_file", detail)
    detail = f"The zip file holds no table, only {listing(member.filename for member in members)}. Send a table."
    raise LeastwiseError("unsupported_media_type", detail)


def opened(content: bytes) -> zipfile.ZipFile:
    if content.count(b"PK\x01\x02") > _LARGEST_DIRECTORY:
        raise LeastwiseError("invalid_file", f"The zip file has over {_LARGEST_DIRECTORY:,} members. Send one table.")
    return zipfile.ZipFile(io.BytesIO(content))


def inflated(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytearray:
    """zipfile stops at the size that a member declares, so that is all that need be checked."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
        detail = "The zip file has a password, or is packed in an unusual way. Send the table itself."
        raise LeastwiseError("invalid_file", detail)
    budget.reserve(costs.inflating(member.file_size))
    content = bytearray()
    with archive.open(member) as stream:
        while block := stream.read(_BLOCK_BYTES):
            budget.checkpoint()
            content += block
    return content


def unzipped(content: bytes) -> File | None:
    """The table in a zip file, or None if it is a workbook."""
    with blaming_the_file("a zip file or a workbook"), opened(content) as archive:
        if (member := table_in(archive)) is None:
            return None
        enforce("max_body_bytes", member.file_size, "The zipped table has {} bytes", "Send it in batches")
        return File(inflated(archive, member), "", member.filename)
