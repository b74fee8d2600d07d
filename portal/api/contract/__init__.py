"""The API's description: OpenAPI, the events' schemas, and a page that shows both."""
