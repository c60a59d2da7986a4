"""The settings of simulator switches that no other scenario needs."""

import pytest


@pytest.mark.sim(heartbeat_ms=-1)
def test_a_snapshot_finishes_where_an_idle_threads_last_scn_stands_still(db, tap):
    db.sql("CREATE TABLE t (id NUMBER PRIMARY KEY); INSERT INTO t VALUES (1); COMMIT;")
    tap.configure(snapshot_mode="initial").once()
    assert tap.brief() == [("r", 1)]


@pytest.mark.sim(xml_virtual=True)
def test_an_xmltype_that_the_dictionary_calls_virtual_is_captured(db, tap, dictionary):
    db.sql("CREATE TABLE t (id NUMBER PRIMARY KEY, x XMLTYPE, n NUMBER)")
    tap.once()
    db.sql("INSERT INTO t VALUES (1, XMLTYPE('<a/>'), 2); COMMIT;")
    tap.once()
    assert tap.brief() == [("c", 1, "<a/>", 2)]


@pytest.mark.parametrize("hides_redo", [False, True])
@pytest.mark.sim(topology="root")
def test_a_user_without_container_data_is_refused_whatever_redo_it_sees(db, tap, hides_redo):
    db.sim.set(container_data_hides_redo=hides_redo)
    db.sim.sql("ALTER USER c##redotap SET CONTAINER_DATA=DEFAULT CONTAINER=CURRENT;")
    assert "CONTAINER_DATA=ALL" in tap.once(status=None).stderr
    assert tap.records() == []
