"""The table of points in a PLY or PCD file. Each reader raises whatever a damaged file happens to cause."""

from io import BytesIO
from itertools import islice
from typing import IO, Any

import numpy as np

PLY_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
PLY_BYTE_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}

type Property = tuple[str, list[np.dtype]]  # its name and type; a list has the type of its length first


def read_ply(file: IO[bytes]) -> np.ndarray:
    """(P,) rows with named fields. NumPy reads them: mesh libraries drop double precision, or unusual colour fields."""
    encoding, elements = _ply_header(file)
    for name, count, properties in elements:
        plain = [(field, types[0]) for field, types in properties if len(types) == 1]
        row = np.dtype([(f"_{at}" if field == "_" else field, kind) for at, (field, kind) in enumerate(plain)])
        table = file if len(plain) == len(properties) else _without_lists(file, properties, count, encoding == "ascii")
        if name == "vertex":
            return _table(table, row, count, encoding == "ascii")
        if count and table is file:
            _table(file, row, count, encoding == "ascii")
    raise ValueError("it has no vertex element")


def _ply_header(file: IO[bytes]) -> tuple[str, list[tuple[str, int, list[Property]]]]:
    """Its encoding, and the name, length and properties of each element."""
    elements: list[tuple[str, int, list[Property]]] = []
    lines = [line.decode(errors="replace").split() for line in _header_lines(file, b"end_header")]
    match [words for words in lines if words[0] not in ("comment", "obj_info")]:
        case [["ply"], ["format", encoding, _], *declarations, _] if encoding in PLY_BYTE_ORDERS:
            order = PLY_BYTE_ORDERS[encoding]
        case _:
            raise ValueError("its header does not start as a PLY file's does")
    for words in declarations:
        match words:
            case ["element", name, count] if count.isdecimal():
                elements.append((name, int(count), []))
            case ["property", "list", *types, name] | ["property", *types, name] if elements and 0 < len(types) < 3:
                elements[-1][2].append((name, [np.dtype(PLY_TYPES.get(own, own)).newbyteorder(order) for own in types]))
            case _:
                raise ValueError(f"its header has the line {' '.join(words)!r}")
    return encoding, elements


def _without_lists(file: IO[bytes], properties: list[Property], count: int, is_text: bool) -> BytesIO:
    """So many rows, less their lists, such as a face's corners or PCL's padding."""
    words, kept = (word for line in file for word in line.split()), BytesIO()

    def take(kind: np.dtype, number: int = 1) -> bytes:
        values = list(islice(words, number)) if is_text else file.read(number * kind.itemsize)
        if len(values) != number * (1 if is_text else kind.itemsize):
            raise EOFError
        return values if isinstance(values, bytes) else b" ".join([*values, b""])

    for _ in range(count):
        for _, (first, *items) in properties:
            value = take(first)
            if items:
                take(items[0], int(value if is_text else np.frombuffer(value, first)[0]))
            else:
                kept.write(value)
        kept.write(b"\n" * is_text)
    kept.seek(0)
    return kept


def read_pcd(file: IO[bytes]) -> np.ndarray:
    """(HEIGHT, WIDTH) rows with named fields."""
    import pypcd4

    lines = [line.decode(errors="replace").split() for line in _header_lines(file, b"DATA")]
    stated = {words[0].upper(): words[1:] for words in lines if words[0][0] != "#"}
    names = stated.get("FIELDS") or stated["COLUMNS"]
    height = int(stated.get("HEIGHT", [1])[0]) or 1
    count = int(stated["POINTS"][0]) if "POINTS" in stated else int(stated["WIDTH"][0]) * height
    # pypcd4 takes only a full header of the latest version. These are PCL's defaults for what older ones leave out.
    fields: dict[str, Any] = {"SIZE": ["4"] * len(names), "TYPE": ["F"] * len(names), "COUNT": ["1"] * len(names)}
    fields = {name: stated.get(name, usual) for name, usual in fields.items()}
    fields |= {"FIELDS": names, "WIDTH": [str(count)], "POINTS": [str(count)], "DATA": [stated["DATA"][0].lower()]}
    header = [" ".join([name, *words]) for name, words in fields.items()]
    if fields["DATA"] == ["binary_compressed"]:
        rows = pypcd4.PointCloud.from_fileobj(BytesIO("\n".join([*header, ""]).encode() + file.read())).pc_data
    else:
        rows = _table(file, pypcd4.MetaData.parse_header(header).build_dtype(), count, fields["DATA"] == ["ascii"])
    return rows.reshape(1 if count % height else height, -1) if count else rows.reshape(1, 0)


def _header_lines(file: IO[bytes], last: bytes) -> list[bytes]:
    lines = []
    for line in file:
        if line := line.removeprefix(b"\xef\xbb\xbf").strip():
            lines.append(line + b"\n")
            if line.upper().startswith(last.upper()):
                return lines
    raise EOFError


def _table(file: IO[bytes], row: np.dtype, count: int, is_text: bool) -> np.ndarray:
    if is_text:  # text may have more digits than the type that it states
        columns = [(name, "f8" if name in ("x", "y", "z") else row[name]) for name in row.names or ()]
        lines = islice((line for line in file if line.strip()), count)
        rows = np.loadtxt(lines, columns, usecols=range(len(columns)), ndmin=1)
    else:
        rows = np.frombuffer(file.read(), np.uint8)
        file.seek(min(count * row.itemsize - len(rows), 0), 1)
        rows = rows[: count * row.itemsize].view(row)
    if len(rows) != count:
        raise EOFError
    return rows
