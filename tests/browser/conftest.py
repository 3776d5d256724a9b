from tests.browser.game_fixtures import home_url, open_phone  # noqa: F401
