import hashlib
import io
import tarfile

from collector.corpus.storage import store
from review.releases import building, freezing
from tests.support.corpus import run_jobs


def hash_directory(directory):
    return {
        path.relative_to(directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in directory.rglob("*")
        if path.is_file()
    }


def build_release(campaign, version="1.0", name="parquet"):
    """Return a finished build of `version`, freezing the version first if it is new."""
    release = freezing.find_release(campaign, version) or freezing.freeze_release(
        campaign, version, freezing.FreezeOptions()
    )
    build = building.request_build(release, name)
    run_jobs("release_build")
    return release.builds.select_related("release").get(pk=build.pk)


def download_release(client, build, **headers):
    response = client.get(f"{build.base_url}.tar", headers=headers)
    assert response.status_code in (200, 206)
    return response.getvalue()


def hash_archive(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {
            member.name.partition("/")[2]: hashlib.sha256(
                tar.extractfile(member).read()
            ).hexdigest()
            for member in tar
        }


def list_stored_builds():
    return sorted(store.list_files("releases/"))
