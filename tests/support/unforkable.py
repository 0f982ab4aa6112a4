"""Something to serve that starts a thread when it is loaded, as some libraries do."""

from threading import Event, Thread

from regr.serving.bodies import answer_type, request_type, solved
from regr.serving.operations import Served, ServedOperation


class ThreadedSource:
    def open(self, limits):
        helper = Thread(target=Event().wait, daemon=True)
        helper.start()
        request = request_type("Question", {}, limits)
        answer = answer_type("Answer", {"has_helper": bool})
        operation = ServedOperation("Ask.", request, answer, [], lambda _: solved(0, has_helper=helper.is_alive()))
        return Served("A thread", {"ask": operation})
