"""The check that the `db` fixture applies to all the SQL that redotap sent in a scenario."""

import pytest
from support import grammar


def test_the_check_sees_redotaps_statements_and_not_the_tests(db, tap):
    db.sql("CREATE TABLE t (id NUMBER PRIMARY KEY)")
    tap.once()
    db.sql("INSERT INTO t VALUES (1); COMMIT;")
    tap.once()
    sent = "\n".join(db.product_statements()).upper()
    assert all(part in sent for part in ("V$LOGMNR_CONTENTS", "START_LOGMNR", "ALTER SESSION"))
    assert "INSERT INTO" not in sent


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a FROM t WHERE",
        "SELECT (a FROM t",
        "SELECT a FROM t;",
        "SELECT CASE WHEN a = 1 THEN 2 FROM t",
        "ALTER SESSION SET A = 'x' B",
        "ALTER SYSTEM SWITCH LOGFILE",
        "DELETE FROM t",
        "BEGIN SYS.P.F(A => 1; END;",
        "BEGIN SYS.P.F(A => 1) END;",
        "BEGIN SYS.P.F(1) x; END;",
    ],
)
def test_what_is_wrong_or_unreadable_is_a_fault(sql):
    assert grammar.fault(sql)
