import os

from django.core.wsgi import get_wsgi_application

from collector.web.middleware import force_utf8

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "collector.settings")
application = force_utf8(get_wsgi_application())
