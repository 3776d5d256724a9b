from io import BytesIO

import pytest

from collector.corpus.s3 import BucketStorage


@pytest.mark.heavy
def test_erasing_deletes_every_version_in_a_versioned_bucket(s3, settings):
    settings.S3_BUCKET = bucket = s3.create_bucket()
    client = s3.client()
    client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    storage = BucketStorage()
    for name in ["a/1.flac", "a/1.flac", "b/1.flac", "b/1.flac", "b/1.flac.other"]:
        storage.put(name, BytesIO(b"audio"))

    storage.erase("a/")
    storage.erase("b/1.flac")

    versions = client.list_object_versions(Bucket=bucket).get("Versions", [])
    assert [version["Key"] for version in versions] == ["b/1.flac.other"]
