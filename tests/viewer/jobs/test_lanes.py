import threading

import pytest

from viewer.jobs.lanes import Job, Jobs
from viewer.model.message import Message


@pytest.fixture
def jobs():
    jobs = Jobs()
    yield jobs
    jobs.close()


def forever(progress):
    while not progress.cancelled.wait(0.01):
        pass
    progress.check()


def test_jobs_run_in_order_on_the_worker_and_end_on_the_callers_thread(jobs):
    seen = []
    for number in range(3):
        jobs.algorithms.submit(
            Job(
                "",
                lambda _, n=number: (n, threading.current_thread().name),
                lambda v: seen.append((*v, threading.current_thread().name)),
            )
        )
    jobs.wait()
    assert seen == [(number, "algorithms", "MainThread") for number in range(3)]


def test_a_busy_lane_holds_up_no_other(jobs):
    saved = []
    jobs.algorithms.submit(Job("", forever))
    jobs.saving.submit(Job("", lambda _: 1, saved.append))
    jobs.wait(10, lanes=(jobs.saving,))
    assert saved == [1]


def test_a_failure_is_a_sentence_and_the_lane_goes_on(jobs):
    seen = []
    jobs.failed.connect(lambda job, error: seen.append(Message.of(error, f"{job.title} failed.").text))
    jobs.tools.submit(Job("Dividing", lambda _: 1 / 0))
    jobs.tools.submit(Job("", lambda _: "next", seen.append))
    jobs.wait()
    assert seen == ["Dividing failed. Unexpected ZeroDivisionError: division by zero", "next"]


def test_a_job_replaces_the_one_with_its_key_even_if_that_has_just_ended(jobs):
    seen, ended = [], threading.Event()
    jobs.wake = ended.set
    jobs.tools.submit(Job("", lambda _: "stale", seen.append, key="preview"))
    ended.wait(10)
    jobs.tools.submit(Job("", forever, seen.append, key="preview"))
    jobs.tools.submit(Job("", lambda _: "fresh", seen.append, key="preview"))
    jobs.wait()
    assert seen == ["fresh"]


def test_closing_finishes_writes_and_stops_the_rest():
    jobs, written = Jobs(), []
    jobs.algorithms.submit(Job("", forever))
    for number in range(50):
        jobs.saving.submit(Job("", lambda _, n=number: written.append(n)))
    jobs.close()
    assert written == list(range(50))
