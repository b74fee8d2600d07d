"""The web app alone, for any WSGI server. It needs `portal migrate` and a `portal worker`."""

from portal.server.wsgi_app import web_app

app = application = web_app()
