"""The made-up apps, two to a category, and their screens."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from uiscope.demo.artwork import dish, landscape, sleeve, street_map
from uiscope.demo.canvas import Brand, Canvas
from uiscope.tables import write_csv

_NewCanvas = Callable[[], Canvas]
_Screens = dict[str, Image.Image]
_Pick = Callable[[str, str], str]
"""Chooses between two wordings, so that the apps of a category differ."""


def _finance(new: _NewCanvas, pick: _Pick) -> _Screens:
    payments = ["Groceries|Today|-$42.10", "Salary|Yesterday|+$2,450.00", "Electricity|Monday|-$68.00"]
    payments += ["Coffee shop|Monday|-$4.80", "Savings|Sunday|-$200.00", "Rent|1 March|-$980.00"]
    balance = pick("$8,240.55", "$12,906.20")
    return {
        "home": new()
        .title(pick("Accounts", "My money"))
        .card("Total balance", balance, "Checking 4821")
        .chips("Send", "Request", "Top up")
        .heading("Transactions")
        .rows(*payments)
        .finish(),
        "spending": new()
        .title("Spending", pick("$1,284 this month", "$312 this week"))
        .chips("Week", "Month", "Year")
        .bars("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
        .heading("Budgets")
        .rows(*payments[2:])
        .finish(1),
        "transfer": new()
        .title(pick("Send money", "Bank transfer"))
        .field("To: Savings account")
        .keypad(pick("$120.00", "$75.50"))
        .button("Transfer")
        .finish(2),
        "card": new()
        .title("Cards")
        .card("Debit card", "**** 4821", "Expires 09/29")
        .switches("Freeze card", "Online payments", "ATM withdrawals", "Contactless")
        .button("Show PIN")
        .finish(2),
    }


def _music(new: _NewCanvas, pick: _Pick) -> _Screens:
    songs = ["Night Drive|Synthwave mix|3:52", "Paper Moon|Acoustic album|4:10", "Low Tide|Jazz radio|5:01"]
    songs += ["Neon Rain|Dance hits|3:18", "First Light|Piano album|2:47"]
    albums = ["Daily mix|Playlist", "New releases|Albums", "Top 50 songs|Chart", "Deep focus|Playlist"]
    return {
        "home": new()
        .title(pick("Listen now", "Your music"))
        .chips("Songs", "Albums", "Artists")
        .tiles(sleeve, *albums)
        .heading("Recently played")
        .rows(*songs[:2], artwork=sleeve)
        .finish(),
        "player": new()
        .heading("Now playing")
        .picture(sleeve, 350)
        .title(pick("Night Drive", "Low Tide"), "Single")
        .player()
        .finish(),
        "playlist": new()
        .picture(sleeve, 190)
        .title(pick("Road trip playlist", "Liked songs"), "48 songs")
        .button("Shuffle play")
        .rows(*songs, artwork=sleeve)
        .finish(2),
        "search": new()
        .title("Search")
        .field("Artists, songs or albums")
        .rows(*songs, *songs[:3], artwork=sleeve)
        .finish(1),
    }


def _food(new: _NewCanvas, pick: _Pick) -> _Screens:
    meals = ["Margherita pizza|20 min|$11.50", "Green salad|10 min|$8.90", "Tomato soup|15 min|$6.40"]
    meals += ["Veggie curry|25 min|$12.00"]
    return {
        "home": new()
        .title(pick("Hungry?", "Order food"))
        .field("Restaurants and dishes")
        .chips("Pizza", "Salads", "Curry", "Soup")
        .tiles(dish, *(meal.rpartition("|")[0] for meal in meals))
        .finish(),
        "dish": new()
        .picture(dish, 300)
        .title(pick("Margherita pizza", "Veggie curry"), "Tomato, cheese and basil")
        .chips("Small", "Medium", "Large")
        .switches("Extra cheese", "Chilli")
        .button("Add to basket")
        .finish(),
        "checkout": new()
        .title(pick("Checkout", "Your order"))
        .rows(*meals, artwork=dish)
        .field("Delivery address")
        .field("Card number")
        .heading("Total $38.80")
        .button("Place order")
        .finish(2),
        "delivery": new()
        .title("Your food is on its way", "Arrives in 12 min")
        .picture(street_map, 400)
        .rows(*meals[:2], artwork=dish)
        .button("Call the restaurant")
        .finish(2),
    }


def _travel(new: _NewCanvas, pick: _Pick) -> _Screens:
    stays = ["Lakeside cabin|2 guests|$96", "Mountain lodge|4 guests|$140", "Beach hotel|2 guests|$118"]
    stays += ["Forest campsite|6 guests|$35"]
    return {
        "home": new()
        .title(pick("Where to?", "Plan a trip"))
        .field("Search destinations")
        .picture(landscape, 170)
        .tiles(landscape, "The Alps|Hiking", "Fjords|Cruises", "Islands|Beaches", "Highlands|Road trips")
        .finish(),
        "stay": new()
        .picture(landscape, 320)
        .title(pick("Lakeside cabin", "Mountain lodge"), "$96 a night")
        .field("Check in: 14 June")
        .field("Check out: 18 June")
        .button("Book this stay")
        .finish(),
        "map": new()
        .field("Hotels nearby")
        .picture(street_map, 430)
        .rows(*stays[:3], artwork=landscape)
        .finish(1),
        "trips": new()
        .title("Trips")
        .chips("Upcoming", "Past")
        .card("Flight, 14 June", "OSL to ZRH", "Gate 12")
        .heading("Bookings")
        .rows(*stays, artwork=landscape)
        .finish(2),
    }


def _common(new: _NewCanvas, name: str) -> _Screens:
    options = "Notifications", "Dark mode", "Use location", "Fingerprint unlock", "Weekly summary", "Sounds"
    return {
        "sign-in": new()
        .title("")
        .title(name, "Sign in to continue")
        .field("Email")
        .field("Password")
        .button("Sign in")
        .finish(3),
        "settings": new().title("Settings").rows("Account|Profile and privacy").switches(*options).finish(3),
    }


@dataclass(frozen=True)
class _App:
    """A made-up app: its brand, and its releases as `platform/version`."""

    name: str
    category: str
    accent: str
    dark: bool
    corner: int
    releases: tuple[str, ...]


_CATEGORIES = {
    "Finance": (_finance, ("Home", "Insights", "Pay", "Profile")),
    "Music": (_music, ("Listen", "Search", "Library", "Profile")),
    "Food & Drink": (_food, ("Menu", "Offers", "Orders", "Profile")),
    "Travel": (_travel, ("Explore", "Map", "Trips", "Profile")),
}
_APPS = (
    _App("Coinfold", "Finance", "#2563eb", False, 16, ("ios/1.9", "ios/1.10")),
    _App("Tallybank", "Finance", "#0f766e", False, 6, ("android/4.2",)),
    _App("Hushwave", "Music", "#16a34a", True, 6, ("android/8.7",)),
    _App("Tunelark", "Music", "#db2777", True, 18, ("ios/3.0",)),
    _App("Forkdash", "Food & Drink", "#ea580c", False, 20, ("android/5.1",)),
    _App("Platewise", "Food & Drink", "#dc2626", False, 8, ("ios/2.4",)),
    _App("Roamnest", "Travel", "#7c3aed", False, 14, ("ios/6.0",)),
    _App("Trailhop", "Travel", "#0284c7", False, 4, ("android/1.3",)),
)


def draw_catalogue(folder: Path) -> None:
    """Write every app's screens to `folder`, unless they exist, and an `apps.csv` that calls them drawn."""
    for place, app in enumerate(_APPS):
        for age, release in enumerate(reversed(app.releases)):
            release_folder = folder / app.name.lower() / release
            release_folder.mkdir(parents=True, exist_ok=True)
            screens = _draw_release(app, release.partition("/")[0], second_wording=place % 2 == 1)
            if age:
                del screens["card"]  # So that the versions differ.
            for name, image in screens.items():
                if not (path := release_folder / f"{name}.png").exists():
                    image.save(path, compress_level=1)
    rows = [(app.name.lower(), app.name, app.category, "drawn") for app in _APPS]
    if not (table := folder / "apps.csv").exists():
        write_csv(table, ["app", "name", "category", "origin"], rows)


def _draw_release(app: _App, platform: str, second_wording: bool) -> _Screens:
    draw, tabs = _CATEGORIES[app.category]

    def new() -> Canvas:
        return Canvas(Brand(app.accent, app.dark, app.corner, tabs), platform, seed=app.name)

    return draw(new, lambda first, second: second if second_wording else first) | _common(new, app.name)
