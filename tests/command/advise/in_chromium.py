"""Opens the pages of `advise --html` in headless Chromium: in_chromium.py TUNGSTEN FOLDER.

The pages and their screenshots stay in FOLDER. No host name resolves in the browser.
"""

import gzip
import html
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
MARKUP = "</title></style></td><script>document.title='ran'</script><img src=x>\"'&amp; " + "w" * 150
ELEMENTS = "html head meta title style body h1 h2 p small b bdi a i span div table tbody tr th td ul li"
# The page allows no script, so one around it does the measuring.
PROBE = """<!DOCTYPE html><body><iframe src="PAGE" width="WIDTH" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const width = element => element.getBoundingClientRect().width;
  document.body.textContent = JSON.stringify({
    title: page.title,
    text: page.body.textContent,
    elements: all("*").map(element => element.localName),
    loads: frames[0].performance.getEntriesByType("resource").length,
    brokenLinks: all("a").filter(link => !page.getElementById(link.hash.slice(1))).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    bars: all(".bar").map(bar => [...bar.children].reduce((sum, part) => sum + width(part), 0) / width(bar)),
    unpainted: all(".bar span").filter(part => getComputedStyle(part).backgroundColor.startsWith("rgba")).length,
  });
};
</script>"""


def chromium(page: Path, *flags: str) -> str:
    with tempfile.TemporaryDirectory() as profile:
        command = ["chromium", "--headless", "--disable-gpu", f"--user-data-dir={profile}", *flags]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-background-networking"]
        command += ["--disable-quic", "--no-first-run", "--disable-component-update", "--disable-sync"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        return subprocess.run([*command, page.as_uri()], check=True, capture_output=True, text=True, timeout=120).stdout


def check(page: Path, title: str, seconds: list[float], phrase: str) -> None:
    """`seconds` are the task times that the first bars stand for."""
    for width in (1300, 400):
        probe = page.with_name("probe.html")
        probe.write_text(PROBE.replace("PAGE", page.name).replace("WIDTH", str(width)))
        dom = chromium(probe, "--allow-file-access-from-files", "--dump-dom")
        seen = json.loads(html.unescape(re.findall("<body>(.*)</body>", dom, re.DOTALL)[0].strip()))
        assert seen["title"] == title, seen["title"]
        assert set(seen["elements"]) <= set(ELEMENTS.split()), set(seen["elements"])
        assert f"{MARKUP}\\u{{202e}}" in seen["text"] and phrase in seen["text"], seen["text"]
        faults = {fault: seen[fault] for fault in ("loads", "brokenLinks", "overflow", "unpainted")}
        assert not any(faults.values()), faults
        for bar, time in zip(seen["bars"][: len(seconds)], seconds, strict=True):
            assert abs(bar - time / max(seconds)) < 0.02, (seen["bars"], seconds)
    chromium(page, f"--screenshot={page.with_suffix('.png')}", "--window-size=1300,1500")


def main() -> None:
    tungsten, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    stock, ours, marked = HERE / "stock.gz", HERE / "tungsten.gz", folder / "<b>log"
    text, markup = gzip.decompress(stock.read_bytes()).decode(), json.dumps(f"{MARKUP}\u202e")
    marked.write_text(re.sub('"(nightly|sums|4.3.0)"', lambda _: markup, text))

    def advise(page: Path, *arguments: str | Path) -> dict[str, Any]:
        return dict(json.loads(subprocess.check_output([tungsten, "advise", "--json", "--html", page, *arguments])))

    page = folder / "ranking.html"
    runs = advise(page, stock, ours, marked)["applications"]
    check(page, "What Tungsten would gain", [run["task_seconds"] for run in runs], "Estimates are rough")
    page = folder / "comparison.html"
    pairs = advise(page, "--before", marked, "--after", ours)["queries"]
    seconds = [pair[side]["task_seconds"] if pair[side] else 0 for pair in pairs for side in ("before", "after")]
    check(page, "Before and after", seconds, "lacks the function stddev")
    print(f"Both pages are sound. Their screenshots are in {folder}.")


if __name__ == "__main__":
    main()
