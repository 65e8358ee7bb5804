"""The table of points in a PLY or PCD file. Each reader raises whatever a damaged file happens to cause."""

from io import BytesIO
from itertools import islice
from typing import IO, Any

import numpy as np

REMARKS = b"comment", b"obj_info"  # which may be in any language, where plyfile takes only ASCII


def read_ply(file: IO[bytes]) -> np.ndarray:
    """(P,) rows with named fields."""
    from plyfile import PlyData, PlyListProperty

    lines = [line for line in _header_lines(file, b"end_header") if not line.startswith(REMARKS)]
    text = b"".join(line.replace(b" _\n", b" _%d\n" % at) for at, line in enumerate(lines))  # PCL names all padding _
    header, start = PlyData._parse_header(BytesIO(text)), file.tell()
    vertex = header["vertex"]
    # plyfile goes through text and faces value by value in Python, so a plain table is left to NumPy.
    for element in header.elements:
        if any(isinstance(column, PlyListProperty) for column in element.properties) and element.count:
            file.seek(start)
            return np.array(PlyData.read(BytesIO(text + file.read()))["vertex"].data)
        if element is vertex or element.count:
            rows = _table(file, element.dtype(header.byte_order), element.count, header.text)
        if element is vertex:
            break
    return rows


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
