"""A multipart/form-data body as its parts. They are views of the body: nothing is copied, and nothing goes to disk."""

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
    spans: list[tuple[int, int]] = []

    def end_header() -> None:
        headers[header[0].lower()] = b"".join(header[1:])
        header.clear()

    def end_part() -> None:
        # A list of columns takes a field for each.
        enforce("max_columns", len(parts) + 1, "The form has at least {} fields", "Send fewer")
        disposition = parse_options_header(headers.get(b"content-disposition"))[1]
        names = {key: value.decode(errors="replace") for key, value in disposition.items()}
        media_type = parse_options_header(headers.get(b"content-type"))[0].decode("latin-1")
        content = memoryview(body)[spans[0][0] : spans[-1][1]] if spans else memoryview(b"")
        parts.append(Part(names.get(b"name", ""), names.get(b"filename"), media_type, content))
        headers.clear()
        spans.clear()

    def add_span(_: bytes, start: int, end: int) -> None:
        spans[1:] = [(start, end)]

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: header.append(data[start:end]),
                "on_header_value": lambda data, start, end: header.append(data[start:end]),
                "on_header_end": end_header,
                "on_part_data": add_span,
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
