"""The `Store` implementation for an S3 bucket."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from storages.backends.s3 import S3Storage

from collector.errors import Outage


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["Error"]["Code"] in {
            "NoSuchKey",
            "404",
        }:
            raise FileNotFoundError(name) from error
        raise Outage(
            f"The bucket refused or did not answer the request for {name}: {error}"
        ) from error


class BucketStorage(S3Storage):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(
            bucket_name=settings.S3_BUCKET,
            # Fail fast: the upload is synchronous, and the browser retries it.
            client_config=Config(connect_timeout=3, read_timeout=20, retries={"max_attempts": 1}),
            transfer_config=TransferConfig(use_threads=False),
            **options,
        )

    def put(self, name: str, content: IO[bytes]) -> None:
        with _translate_errors(name):
            self.bucket.upload_fileobj(content, name, Config=self.transfer_config)

    def stream(self, name: str, start: int = 0) -> IO[bytes]:
        with _translate_errors(name):
            response = self.bucket.Object(name).get(
                **({"Range": f"bytes={start}-"} if start else {})
            )
        return cast(IO[bytes], response["Body"])

    def size(self, name: str) -> int:
        with _translate_errors(name):
            return int(self.bucket.Object(name).content_length)

    def list_files(self, prefix: str) -> Iterator[str]:
        with _translate_errors(prefix):
            for summary in self.bucket.objects.filter(Prefix=prefix):
                yield summary.key

    def erase(self, name: str) -> None:
        with _translate_errors(name):
            is_directory = name.endswith("/")
            for key in list(self.list_files(name)) if is_directory else []:
                self.bucket.Object(key).delete()
            # With versioning, a deletion only adds a marker. Other buckets may not list versions.
            if self.bucket.Object(name).delete().get("VersionId"):
                for version in list(self.bucket.object_versions.filter(Prefix=name)):
                    if is_directory or version.object_key == name:
                        version.delete()
