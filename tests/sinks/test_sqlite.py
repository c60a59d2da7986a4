from support.every_type import DEFINITION, INSERT, insert


def test_every_type_keeps_every_digit(replay, sqlite):
    replay(DEFINITION, INSERT, sink="sqlite", sink_path=sqlite.path)
    assert sqlite.rows("T") == [
        (7, -42, 9999, 10**18 - 1, "-" + "9" * 38, 12300, 12300, -12.5)
        + ("1234567890.1234567890123456789", 0.0001, 1.5, 12345678.9)
        + ("ab  ", 'it\'s "é😀"\t\\N\n\\.', "€", b"\xde\xad\xbe\xef", "1969-12-31T23:59:59")
        + ("2026-03-14T09:26:53.123", "2026-03-14T09:26:53.123456", "2026-03-14T09:26:53.999999999")
        + ("2026-03-14T09:26:53.12+05:30", "-P1Y6M", "-P2DT3H4M5.5S", None)
    ]


def test_nan_and_nul_are_kept(replay, sqlite):
    columns = "id NUMBER PRIMARY KEY, d BINARY_DOUBLE, v VARCHAR2(9)"
    row = insert(ID="'1'", D="'Nan'", V="HEXTORAW('610062')")
    replay(columns, row, sink="sqlite", sink_path=sqlite.path)
    assert sqlite.rows("T") == [(1, "NaN", "a\0b")]


def test_a_second_process_is_refused_even_without_the_lock_file(db, tap, sqlite, elsewhere):
    db.sql("CREATE TABLE t (id NUMBER PRIMARY KEY)")
    tap.start()
    assert "CDC-4104" in elsewhere().once(status=3).stderr
    next(tap.directory.glob("target.db-*.lock")).unlink()
    elsewhere().once()
    assert "took over" in tap.wait_for_exit(3)


def test_a_file_that_is_no_database_is_refused_untouched(db, tap, sqlite):
    sqlite.path.write_text("minutes\n" * 100)
    assert "not a database" in tap.once(status=3).stderr
    assert sqlite.path.read_text() == "minutes\n" * 100
