"""Django settings: embedded services by default, external ones through environment variables."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
import platformdirs
from django.utils.csp import CSP

from collector.secret import load_or_create_secret

django_stubs_ext.monkeypatch()
env = environ.Env()

FRONTEND = Path(__file__).resolve().parent.parent / "frontend"
DATA_DIR = Path(env.str("MISHEARD_DATA_DIR", "") or platformdirs.user_data_dir("misheard"))
DATA_DIR = DATA_DIR.expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

DEBUG = env.bool("MISHEARD_DEBUG", False)
SECRET_KEY = os.environ.get("MISHEARD_SECRET_KEY") or load_or_create_secret(DATA_DIR / "secret")

# The public URL. With https, a reverse proxy terminates TLS and forwards the client's address.
SITE_URL = env.str("MISHEARD_URL", "").rstrip("/")
HTTPS = SITE_URL.startswith("https://")
PROXY_COUNT = env.int("MISHEARD_PROXIES", 1 if HTTPS else 0)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if SITE_URL:
    ALLOWED_HOSTS.append(urlsplit(SITE_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]
THROTTLE_FACTOR = env.float("MISHEARD_THROTTLE_FACTOR", 1)
METRICS_TOKEN = os.environ.get("MISHEARD_METRICS_TOKEN", "")
BENCHMARK_ENDPOINTS = list(filter(str.strip, env.list("MISHEARD_ENDPOINTS", default=[])))

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "drf_spectacular",
    "rest_framework",
    "collector.web",
    "prompts",
    "collector.jobs",
    "collector.corpus",
    "collector.verification",
    "collector.game",
    "collector.studies",
    "collector.operations",
    "review.team",
    "review.desk",
    "review.campaigns",
    "review.releases",
    "review.benchmark",
    "review.accents",
    "review.studies",
]
MIDDLEWARE = [
    "collector.web.middleware.replace_nul",
    "collector.operations.metrics.time_requests",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "collector.game.site_language.translate_error_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "collector.operations.hold_pages.enforce_restore_hold",
    "collector.web.middleware.IdOverflowMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "collector.urls"
WSGI_APPLICATION = "collector.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [FRONTEND / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "django.template.context_processors.request",
            ]
        },
    }
]

DATABASES: dict[str, dict[str, Any]]
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db("DATABASE_URL")}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "misheard.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                # Checkpoints are left to collector.database, which explains why.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0;"
                "PRAGMA journal_size_limit=0; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            },
        }
    }
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}

REDIS_URL = env.str("REDIS_URL", "")
JOB_LEASE_SECONDS = env.float("MISHEARD_LEASE_SECONDS", 20)
SECOND_PASS = env.bool("MISHEARD_SECOND_PASS", True)
WORKER_THREADS = env.int("MISHEARD_WORKER_THREADS", 0)  # 0: one for each core

S3_BUCKET = env.str("MISHEARD_S3_BUCKET", "")
MEDIA_ROOT = DATA_DIR / "files"
STORAGES = {
    "default": {"BACKEND": "collector.corpus.s3.BucketStorage"}
    if S3_BUCKET
    else {"BACKEND": "collector.corpus.storage.DirectoryStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [FRONTEND / "static"]
STATICFILES_FINDERS = ["django.contrib.staticfiles.finders.FileSystemFinder"]
WHITENOISE_USE_FINDERS = True

DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024**2  # forms and JSON; audio and files have their own limits
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

LANGUAGE_CODE = "en"
LOCALE_PATHS = [FRONTEND / "locale"]
TIME_ZONE = env.str("MISHEARD_TIME_ZONE", "UTC")
USE_TZ = True

LOGIN_URL = "team:login"
LOGIN_REDIRECT_URL = "/staff/"
LOGOUT_REDIRECT_URL = "team:login"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
]
# By name and address together, so that a stranger cannot lock a reviewer out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25  # hours
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "team/locked.html"

SECURE_CSP = {
    "default-src": [CSP.NONE],
    "script-src": [CSP.SELF],
    "style-src": [CSP.SELF],
    "connect-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "media-src": [CSP.SELF, "blob:"],
    "font-src": [CSP.SELF],
    "form-action": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.SessionAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["collector.web.roles.IsMaintainer"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["collector.web.api.CappedJSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "collector.web.api.handle_exception",
    # The server has already put the client's own address in REMOTE_ADDR.
    "NUM_PROXIES": 0,
}
SPECTACULAR_SETTINGS = {"TITLE": "Misheard", "VERSION": "1", "SERVE_INCLUDE_SCHEMA": False}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "collector": {"level": "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
