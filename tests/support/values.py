"""Values of every scalar type, as SQL and as redotap publishes them."""

ISO = "'SYYYY-MM-DD HH24:MI:SS'"
# A type, then pairs of an SQL expression and its canonical value.
VALUES = {
    "NUMBER": {
        "0": "0",
        "-.05": "-0.05",
        "1e125": "1" + "0" * 125,
        "-1e-130": "-0." + "0" * 129 + "1",
        "9" * 38: "9" * 38,
    },
    "NUMBER(6,2)": {"19.90": "19.9"},
    "FLOAT": {"-42.5": "-42.5"},
    "BINARY_FLOAT": {"2.7": "2.7", "BINARY_FLOAT_NAN": "NaN"},
    "BINARY_DOUBLE": {"-0.1": "-0.1", "-BINARY_DOUBLE_INFINITY": "-Infinity"},
    "CHAR(4)": {"'ab'": "ab  "},
    "VARCHAR2(40)": {"'it''s \"é\" \\ 😀' || CHR(10) || CHR(0)": 'it\'s "é" \\ 😀\n\0'},
    "NCHAR(3)": {"N'é'": "é  "},
    "NVARCHAR2(20)": {"N'☃ \\ '' 😀'": "☃ \\ ' 😀"},
    "DATE": {
        f"TO_DATE('2026-02-28 13:45:59', {ISO})": "2026-02-28T13:45:59",
        f"TO_DATE('-0753-04-21 06:00:00', {ISO})": "-0752-04-21T06:00:00",
        "DATE '9999-12-31'": "9999-12-31T00:00:00",
    },
    "TIMESTAMP(0)": {"TIMESTAMP '2026-03-29 01:30:00'": "2026-03-29T01:30:00"},
    "TIMESTAMP(9)": {"TIMESTAMP '2026-03-29 01:30:00.000000012'": "2026-03-29T01:30:00.000000012"},
    "TIMESTAMP WITH TIME ZONE": {
        "TIMESTAMP '2026-01-01 02:15:00.5 +05:30'": "2026-01-01T02:15:00.5+05:30",
        "TIMESTAMP '2025-12-31 22:00:00 -03:30'": "2025-12-31T22:00:00-03:30",
    },
    "TIMESTAMP WITH LOCAL TIME ZONE": {
        "TIMESTAMP '2026-01-01 02:15:00.5 +05:30'": "2025-12-31T20:45:00.5Z"
    },
    "INTERVAL YEAR(4) TO MONTH": {"TO_YMINTERVAL('-12-3')": "-P12Y3M"},
    "INTERVAL DAY(5) TO SECOND": {"TO_DSINTERVAL('5 04:03:02.5')": "P5DT4H3M2.5S"},
    "RAW(8)": {"HEXTORAW('00DEADBEEF')": "00deadbeef"},
    "ROWID": {"CHARTOROWID('AAAR+oAAFAAAARfACG')": "AAAR+oAAFAAAARfACG"},
}
