import pytest
from kit.server import Fault
from oracle import Refusal, ask


@pytest.fixture
def get(server, tmp_path):
    url = server.put("/page", "first")
    return lambda **options: ask("document", url=url, cache=tmp_path, **options)


def test_a_copy_is_revalidated_and_replaced_when_the_server_has_another(server, get):
    assert [get(), get()] == ["first", "first"]
    server.put("/page", "second")
    assert [get(), get()] == ["second", "second"]
    assert [request.status for request in server.log] == [200, 304, 200, 304]


def test_a_fresh_copy_is_used_unasked_unless_revalidation_is_forced(server, get):
    server.headers["Cache-Control"] = "public, max-age=86400"
    get()
    server.put("/page", "second")
    assert [get(), get(revalidate=True)] == ["first", "second"]


@pytest.mark.parametrize(("age", "seen"), [("60", "first"), ("86400", "second"), ("90000", "second")])
def test_time_spent_in_another_cache_counts_against_freshness(server, get, age, seen):
    server.headers |= {"Cache-Control": "max-age=86400", "Age": age}
    get()
    server.put("/page", "second")
    assert get() == seen


@pytest.mark.parametrize(
    ("lines", "seen"), [(["max-age=86400", "public"], "first"), (["no-cache", "max-age=86400"], "second")]
)
def test_cache_control_may_come_in_two_lines(server, get, lines, seen):
    server.headers |= dict(zip(["Cache-Control", "cache-control"], lines, strict=True))
    get()
    server.put("/page", "second")
    assert get() == seen


def test_a_server_without_etags_is_read_each_time(server, get):
    server.faults["/page"] = Fault(no_etag=True)
    assert [get(), get()] == ["first", "first"]
    assert [request.status for request in server.log] == [200, 200]


def test_offline_knows_only_what_was_seen_before(server, get):
    with pytest.raises(Refusal, match="^offline"):
        get(offline=True)
    get()
    assert get(offline=True) == "first"
    del server.files["/page"]
    assert [get(), get(offline=True)] == [None, None]
    assert len(server.log) == 2


def test_a_failed_update_keeps_the_old_copy(server, get):
    get()
    server.put("/page", "second")
    server.faults["/page"] = Fault(cut_after=2, ignore_range=True)
    with pytest.raises(Refusal, match="^network"):
        get()
    assert get(offline=True) == "first"


def test_old_bodies_do_not_pile_up(server, get, tmp_path):
    for number in range(5):
        server.put("/page", str(number))
        get()
    assert sorted(path.read_text() for path in tmp_path.glob("documents/*/" + "?" * 64)) == ["3", "4"]


def test_forbidden_means_absent_only_where_that_is_expected(server, get):
    server.faults["/page"] = Fault(status=403)
    assert get(forbidden_is_absent=True) is None
    with pytest.raises(Refusal, match="access refused"):
        get()
