"""Which redirects are followed."""

import httpx

from reference.errors import ClientError
from reference.parts import Part


def origin(url):
    url = httpx.URL(url)
    return url.scheme, url.host, url.port


class Redirects(Part):
    limit = 10

    def follow(self, request, response, hops):
        """The request that comes after this redirect."""
        self.check_count(hops)
        target = self.target(request, response)
        if not self.allows_target(request.url, target):
            raise ClientError(f"refused an HTTP {response.status_code} redirect to another origin")
        if not self.allows_status(request.method, response.status_code):
            raise ClientError(f"refused an HTTP {response.status_code} redirect, which changes the method")
        return self.build(request, response.status_code, target)

    def check_count(self, hops):
        if hops >= self.limit:
            raise ClientError(f"gave up after {hops} redirects")

    def target(self, request, response):
        try:
            return request.url.join(response.headers["location"])
        except (KeyError, httpx.InvalidURL):
            raise ClientError(f"an HTTP {response.status_code} redirect has no usable Location") from None

    def allows_target(self, source, target):
        upgrade = (("http", source.host, None), ("https", source.host, None))
        return origin(source) == origin(target) or (origin(source), origin(target)) == upgrade

    def allows_status(self, method, status):
        return status in (307, 308) or method == "GET"

    def headers_for(self, request, target):
        return {name: value for name, value in request.headers.items() if name != "host"}

    def build(self, request, status, target):
        headers = self.headers_for(request, target)
        return httpx.Request(request.method, target, headers=headers, content=request.content)
