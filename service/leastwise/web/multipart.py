"""A multipart/form-data body as its parts. They are views of the body, so nothing is copied or goes to disk."""

from dataclasses import dataclass

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, MultipartState, parse_options_header

from leastwise.errors import LeastwiseError
from leastwise.limits import enforce


@dataclass(frozen=True)
class Part:
    name: str
    filename: str | None
    media_type: str
    content: memoryview


def split_parts(body: bytes, boundary: bytes) -> list[Part]:
    parts: list[Part] = []
    header: list[bytes] = []
    headers: dict[bytes, bytes] = {}
    pieces: list[memoryview] = []

    def end_header() -> None:
        headers[header[0].lower()] = b"".join(header[1:])
        header.clear()

    def end_part() -> None:
        # A list of columns takes a field for each.
        enforce("max_columns", len(parts) + 1, "The form has at least {} fields", "Send fewer")
        disposition = parse_options_header(headers.get(b"content-disposition"))[1]
        names = {key: value.decode(errors="replace") for key, value in disposition.items()}
        media_type = parse_options_header(headers.get(b"content-type"))[0].decode("latin-1")
        # The parser breaks up only a part that has something like the boundary in it.
        content = pieces[0] if len(pieces) == 1 else memoryview(b"".join(pieces))
        parts.append(Part(names.get(b"name", ""), names.get(b"filename"), media_type, content))
        headers.clear()
        pieces.clear()

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: header.append(data[start:end]),
                "on_header_value": lambda data, start, end: header.append(data[start:end]),
                "on_header_end": end_header,
                "on_part_data": lambda data, start, end: pieces.append(memoryview(data)[start:end]),
                "on_part_end": end_part,
            },
        )
        parser.write(body)
        if boundary and parser.state == MultipartState.END:
            return parts
    except FormParserError:
        pass
    detail = (
        "The multipart body is cut short, or does not match the boundary in its Content-Type. "
        "Let your HTTP library write that header."
    )
    raise LeastwiseError("invalid_file", detail)
