from axe_playwright_python.sync_playwright import Axe
from django.test import Client


class Windows:
    def __init__(self, browser, url):
        self._browser, self._url, self._contexts = browser, url, []
        self.faults = []

    def open(self, person, path, *, width=1280, height=900, **options):
        """`person` may be None, for a visitor who is not signed in."""
        context = self._browser.new_context(
            base_url=self._url, viewport={"width": width, "height": height}, **options
        )
        self._contexts.append(context)
        if person is not None:
            client = Client()
            client.force_login(person.user)
            context.add_cookies(
                [{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": self._url}]
            )
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._check_console)
        page.on("request", self._check_request)
        page.goto(path)
        return page

    def _check_console(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _check_request(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "http://localhost:")):
            self.faults.append(f"a request left the browser: {request.url}")

    def close(self):
        for context in self._contexts:
            context.close()


def serious_faults(page):
    """What axe-core finds serious or critical, as rule and element."""
    found = Axe().run(page).response["violations"]
    serious = (fault for fault in found if fault["impact"] in ("serious", "critical"))
    return [(fault["id"], node["html"][:200]) for fault in serious for node in fault["nodes"]]


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
