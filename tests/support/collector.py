"""An OpenTelemetry collector on loopback: OTLP over HTTP."""

from contextlib import contextmanager

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from werkzeug import Request, Response

from tests.support.live import live_server


class Collector:
    def __init__(self):
        self.url = None
        self._exports = []

    def spans(self, trace_id=None):
        return [
            span
            for export in self._exports[:]
            for resource in export.resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
            if trace_id in {None, span.trace_id.hex()}
        ]

    @property
    def text(self):
        """Everything that it was sent, but for ids and times, whose digits are chance."""
        lines = "\n".join(map(str, self._exports[:])).splitlines()
        return "\n".join(line for line in lines if not ("_id:" in line or "_unix_nano:" in line))

    def receive(self, request):
        assert request.path == "/v1/traces"
        self._exports.append(ExportTraceServiceRequest.FromString(request.get_data()))
        return Response(mimetype="application/x-protobuf")


@contextmanager
def running_collector():
    collector = Collector()
    with live_server(Request.application(lambda request: collector.receive(request))) as url:
        collector.url = url
        yield collector
