"""The text of SQL_REDO, in its named and its raw form."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from . import datatypes as dt
from . import redo
from .catalog import Column, Table
from .datatypes import Value
from .encoding import Codec
from .redo import Change, Image, Record

DECLARATIONS = (
    "DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6156); \n loc_b BLOB; \n buf_b RAW(6156); \n"
    " loc_nc NCLOB; \n buf_nc NVARCHAR2(6156); \n e_len NUMBER; \nBEGIN\n"
)
KEY_MARK = "\0\1key\1\0"


class Naming(NamedTuple):
    """How the dictionary of the moment names the rows of one object and version."""

    owner: str | None
    table: str | None
    segment: str | None
    target: str  # as SQL_REDO writes it
    columns: dict[int, str]  # by slot; a column that is not here is left out
    raw: bool


def raw_column_names(table: Table, numbering: str) -> dict[int, str]:
    order = {
        "segment": table.storage_order,
        "internal": [column.slot for column in table.columns],
        "column": [*table.display_order, *table.storage_order],
    }[numbering]
    return {slot: f'"COL {order.index(slot) + 1}"' for slot in table.storage_order}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _unistr(text: str) -> str:
    data = text.encode("utf-16-be", "surrogatepass")
    units = struct.unpack(f">{len(data) // 2}H", data)
    escaped = (f"\\{unit:04X}" if unit > 127 else chr(unit).replace("\\", "\\\\") for unit in units)
    return f"UNISTR({_quoted(''.join(escaped))})"


def _inline_lob(column: Column, data: bytes) -> bytes:
    """A locator, followed by the data."""
    if column.basicfile:
        return (
            b"\x00\x54\x00\x01\x02\x0c".ljust(20, b"\0")
            + struct.pack(">HH12x", len(data) + 16, 0x0900)
            + data
        )
    header = b"\x00\x70\x00\x01\x02\x0c\x80\x80".ljust(20, b"\0") + struct.pack(
        ">HHH", len(data) + 10, 0x4890, len(data) + 4
    )
    length = (
        struct.pack(">BBHB", 1, 0, len(data), 1) if len(data) > 255 else bytes([0, 0, len(data), 1])
    )
    return header + length + data


class Renderer:
    def __init__(
        self, codec: Codec, nls: dt.Nls, end: str, with_rowid: bool, split_lobs: bool, ltz_zone: str
    ):
        self.codec, self.nls, self.end, self.ltz_zone = codec, nls, end, ltz_zone
        self.with_rowid, self.split_lobs = with_rowid, split_lobs
        self._literals: dict[dt.Type, Callable[[Value], str]] = {}

    def _literal_for(self, type_: dt.Type) -> Callable[[Value], str]:
        nls, kind = self.nls, type_.kind
        text = dt.converter(type_, dt.TEXT, nls) or str
        if kind in ("UROWID", "OBJECT"):
            return lambda value: "Unsupported Type"
        if type_.family == "raw":
            return lambda value: f"HEXTORAW('{value.hex()}')"
        if kind == "DATE":
            return lambda value: f"TO_DATE('{text(value)}', {_quoted(nls.date_format)})"
        if kind == "LTZ":
            local = dt.Nls(nls.date_format, nls.timestamp_format, time_zone=self.ltz_zone)
            text = dt.converter(type_, dt.TEXT, local) or str
        calls = {"TIMESTAMP": "TO_TIMESTAMP", "TZ": "TO_TIMESTAMP_TZ", "LTZ": "TO_TIMESTAMP_TZ"}
        calls |= {"YM": "TO_YMINTERVAL", "DS": "TO_DSINTERVAL"}
        if kind in calls:
            return lambda value: f"{calls[kind]}('{text(value)}')"
        return _unistr if type_.national else lambda value: _quoted(text(value))

    def literal(self, column: Column, value: Value, raw: bool) -> str:
        type_ = column.type
        if value is None or value is KEY_MARK:
            return value or "NULL"
        if value in ("", b""):
            named = "LM_EMPTY_STRING" if type_.extended else f"EMPTY_{type_.kind[-4:]}()"
            return "HEXTORAW('')" if raw else named
        if raw:
            data = self.codec.encode(value, type_)
            data = _inline_lob(column, data) if type_.lob or type_.extended else data
            return f"HEXTORAW('{data.hex()}')"
        if type_ not in self._literals:
            self._literals[type_] = self._literal_for(type_)
        return self._literals[type_](value)

    def _pairs(self, image: Image, naming: Naming) -> list[tuple[str, str]]:
        names, raw = naming.columns, naming.raw
        return [
            (names[c.slot], self.literal(c, value, raw)) for c, value in image if c.slot in names
        ]

    def _where(self, image: Image | None, naming: Naming, rowid: int = 0, alias: str = "") -> str:
        terms = [
            f"{alias}{name} IS NULL" if text == "NULL" else f"{alias}{name} = {text}"
            for name, text in self._pairs(image or (), naming)
        ]
        if rowid:
            terms.append(f"{alias}ROWID = '{dt.rowid_text(rowid)}'")
        return " where " + " and ".join(terms) if terms else ""

    def change(self, record: Record, change: Change, naming: Naming) -> str | None:
        code, rowid = record.code, record.rowid if self.with_rowid else 0
        if code == redo.INSERT:
            pairs = self._pairs(change.new, naming)
            names, values = (",".join(pair[side] for pair in pairs) for side in (0, 1))
            return f"insert into {naming.target}({names}) values ({values}){self.end}"
        if code == redo.DELETE:
            where = self._where(change.old, naming, record.rowid if record.undoes else rowid)
            return f"delete from {naming.target}{where}{self.end}"
        if code == redo.UPDATE:
            aliased = any(
                c.type.extended or c.type.kind in ("XMLTYPE", "OBJECT") for c in change.table.stored
            )
            alias = "a." if aliased and not naming.raw else ""
            sets = ", ".join(
                f"{alias}{name} = {text}" for name, text in self._pairs(change.new, naming)
            )
            where = self._where(change.old, naming, rowid, alias)
            return f"update {naming.target}{' a' if alias else ''} set {sets}{where}{self.end}"
        if code in (redo.INTERNAL, redo.UNSUPPORTED):
            return "Unsupported" if code else None
        return self._large_value(code, change, naming)

    def _buffer(self, column: Column, data: Value, raw: bool) -> str:
        if raw:
            return f"HEXTORAW('{self.codec.encode(data, column.type).hex()}')"
        return self.literal(column, data, raw=False)

    def _large_value(self, code: int, change: Change, naming: Naming) -> str | None:
        column, (offset, data) = change.new[0][0], change.piece
        name, where = naming.columns[column.slot], self._where(change.old, naming)
        suffix = "b" if column.type.family == "raw" else "nc" if column.type.national else "c"
        select = f"select {name} into loc_{suffix} from {naming.target}{where} for update"
        head = f"{DECLARATIONS} {select};\n"
        match code:
            case redo.XML_BEGIN:
                return f"XML DOC BEGIN:  select {name} from {naming.target}{where}"
            case redo.XML_WRITE if data is None:
                return "XML_REDO := NULL"
            case redo.XML_WRITE:
                return f"XML_REDO := {self._buffer(column, data, naming.raw)} amount: {len(data)}"
            case redo.STRING_BEGIN:
                where, bind = self._where(change.old, naming, alias="a."), name.strip('"')
                update = f"update {naming.target} a set a.{name} = :{bind}{where};"
                return f"DECLARE\n Stmt CLOB;\nBEGIN\n Stmt := {_quoted(update)};\n"
            case redo.XML_END | redo.STRING_END:
                return None
            case redo.LOB_LOCATOR:
                return head if self.split_lobs else None
            case redo.LOB_TRIM:
                body = f"  dbms_lob.trim(loc_{suffix}, {offset});\n"
            case redo.LOB_ERASE:
                body = f" e_len := {data};\n  dbms_lob.erase(loc_{suffix}, e_len, {offset});\n"
            case _:
                body = f" buf_{suffix} := {self._buffer(column, data, naming.raw)}; \n"
                body += f"  dbms_lob.write(loc_{suffix}, {len(data)}, {offset}, buf_{suffix});\n"
        return body if self.split_lobs or code == redo.STRING_WRITE else f"{head}{body}END;\n"
