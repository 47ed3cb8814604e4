"""Makes the pictures in docs/images from the demo: `python -m tests.web.ui.screenshots`."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.web.processes import Served
from tests.web.ui.browsing import DESK, chromium, log_in

IMAGES = Path(__file__).parents[3] / "docs" / "images"
EVENING = "user=ada&day=2027-01-04&minute=1080&context.place=home&context.companion=alone"
PICTURES = {
    "try-it.png": f"/ui/?{EVENING}&bandwidth=8",
    "home-page.png": f"/ui/home?{EVENING}&service=Films&open=perihelion",
}


def main():
    IMAGES.mkdir(exist_ok=True)
    with (
        TemporaryDirectory() as scratch,
        Served(Path(scratch, "home"), command=("demo", "--serve", "--keep")) as server,
        chromium() as browser,
    ):
        page = browser.new_page(base_url=server.url, viewport=DESK | {"height": 1050})
        log_in(page, server.token)
        for name, path in PICTURES.items():
            page.goto(path)
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    main()
