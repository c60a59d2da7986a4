"""A table with a column of each type, at values where formats and targets tend to go wrong."""

# Name: the type, and the value as redo has it.
COLUMNS = {
    "ID": ("NUMBER(9) PRIMARY KEY", "'7'"),
    "TINY": ("NUMBER(2)", "'-42'"),
    "SHORT": ("NUMBER(4)", "'9999'"),
    "BIG": ("NUMBER(18)", "'999999999999999999'"),
    "HUGE": ("INTEGER", "'-99999999999999999999999999999999999999'"),
    "HUNDREDS": ("NUMBER(5,-2)", "'12300'"),
    "WIDE": ("NUMBER(20,-2)", "'12300'"),
    "PRICE": ("NUMBER(10,2)", "'-12.5'"),
    "FREE": ("NUMBER", "'1234567890.1234567890123456789'"),
    "SMALL": ("FLOAT", "'.0001'"),
    "SINGLE": ("BINARY_FLOAT", "'1.5E+000'"),
    "TWICE": ("BINARY_DOUBLE", "'1.23456789E+007'"),
    "PADDED": ("CHAR(4)", "'ab  '"),
    "WORDS": ("VARCHAR2(60)", "'it''s \"é😀\"\t\\N\n\\.'"),
    "NATIONAL": ("NVARCHAR2(10)", "UNISTR('\\20AC')"),
    "BYTES": ("RAW(8)", "HEXTORAW('deadbeef')"),
    "DAY": ("DATE", "TO_DATE('1969-12-31 23:59:59', 'YYYY-MM-DD HH24:MI:SS')"),
    "MILLIS": ("TIMESTAMP(3)", "TO_TIMESTAMP('2026-03-14 09:26:53.123000000')"),
    "MICROS": ("TIMESTAMP", "TO_TIMESTAMP('2026-03-14 09:26:53.123456000')"),
    "NANOS": ("TIMESTAMP(9)", "TO_TIMESTAMP('2026-03-14 09:26:53.999999999')"),
    "ZONED": (
        "TIMESTAMP WITH TIME ZONE",
        "TO_TIMESTAMP_TZ('2026-03-14 09:26:53.120000000 +05:30')",
    ),
    "YEARS": ("INTERVAL YEAR TO MONTH", "TO_YMINTERVAL('-01-06')"),
    "DAYS": ("INTERVAL DAY TO SECOND", "TO_DSINTERVAL('-02 03:04:05.500000')"),
    "NOTHING": ("VARCHAR2(5)", "NULL"),
}
DEFINITION = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())


def insert(**values):
    """The redo of an insert into APP.T."""
    names = ",".join(f'"{name}"' for name in values)
    return f'insert into "APP"."T"({names}) values ({",".join(values.values())});'


INSERT = insert(**{name: value for name, (_, value) in COLUMNS.items()})
