"""Upload destinations for a build: an S3 bucket or a Hugging Face Hub repository.

Credentials come from each client library's environment variables, and are never stored.
"""

import mimetypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from collector.errors import InputError
from review.releases.building import get_build_checksums
from review.releases.formats.rows import CONFIGURATIONS
from review.releases.models import Build, Copy

# S3 sends these with status 400, although a retry can succeed.
TRANSIENT_S3_CODES = {"RequestTimeout", "IncompleteBody", "BadDigest"}
DEFAULT_RETRY_SECONDS = 60
MAX_RETRY_SECONDS = 3600


class RateLimitError(Exception):
    """An HTTP 429 response from the destination. The upload resumes after `delay_seconds`."""

    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        from urllib3.exceptions import InvalidHeader
        from urllib3.util import Retry

        try:
            delay = Retry().parse_retry_after(headers["retry-after"])
        except KeyError, InvalidHeader:
            delay = DEFAULT_RETRY_SECONDS
        self.delay_seconds = min(max(delay, 1), MAX_RETRY_SECONDS)
        super().__init__(f"{address} answered 429. Retrying in {self.delay_seconds:.0f} s.")


class S3Destination:
    def __init__(self, copy: Copy) -> None:
        import boto3
        from botocore.config import Config

        self.bucket, _, self.prefix = copy.address.removeprefix("s3://").partition("/")
        retries = {"mode": "standard", "total_max_attempts": 2}
        config = Config(connect_timeout=5, read_timeout=60, retries=retries)
        self.client = boto3.Session().client("s3", config=config)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Convert permanent errors to `InputError`, which fails the job without a retry."""
        from botocore.exceptions import ClientError, NoCredentialsError

        try:
            yield
        except NoCredentialsError as error:
            raise InputError("AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY is not set.") from error
        except ClientError as error:
            response = error.response["ResponseMetadata"]
            status, code = response["HTTPStatusCode"], error.response["Error"].get("Code")
            if status == 429:
                raise RateLimitError(self.bucket, response["HTTPHeaders"]) from error
            if status >= 500 or status == 408 or code in TRANSIENT_S3_CODES:
                raise
            raise InputError(f"Request to bucket {self.bucket} failed: {error}") from error

    def start_upload(self) -> None:
        """Check that the bucket exists: some S3 servers would create a mistyped one on write."""
        self.client.head_bucket(Bucket=self.bucket)

    def upload_files(self, directory: Path, names: Sequence[str]) -> Iterator[int]:
        """Upload `names` from `directory`, yielding the file count of each request."""
        for name in names:
            with (directory / name).open("rb") as file:
                self.client.put_object(
                    Bucket=self.bucket,
                    Key=f"{self.prefix}/{name}",
                    Body=file,
                    ContentType=mimetypes.guess_type(name)[0] or "application/octet-stream",
                )
            yield 1

    def finish_upload(self, build: Build) -> None:
        """Do nothing: `SHA256SUMS` is uploaded last and marks the prefix as complete."""


class HubDestination:
    """Uploads to a pull request, so that the main branch changes atomically."""

    def __init__(self, copy: Copy) -> None:
        from huggingface_hub import HfApi

        self.api = HfApi()
        self.copy = copy
        self.repository = copy.address.removeprefix("hf://datasets/")
        self.title = f"Release {copy.release.version}"

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        from huggingface_hub import get_token
        from huggingface_hub.errors import HfHubHTTPError

        if not get_token():
            raise InputError(f"HF_TOKEN is not set. It needs write access to {self.repository}.")
        try:
            yield
        except HfHubHTTPError as error:
            status = error.response.status_code
            if status == 429:
                raise RateLimitError(self.repository, error.response.headers) from error
            if status >= 500 or status == 408:
                raise
            cause = error.server_message or f"status {status}"
            raise InputError(f"Hub request for {self.repository} failed: {cause}") from error

    @property
    def _branch(self) -> str:
        return f"refs/pr/{self.copy.pull_request}"

    def start_upload(self) -> None:
        if self.copy.pull_request is None:
            self.api.create_repo(
                self.repository, repo_type="dataset", private=self.copy.private, exist_ok=True
            )
        self._ensure_visibility()
        if self.copy.pull_request is None:
            pull_request = self.api.create_pull_request(
                self.repository, self.title, repo_type="dataset"
            )
            self.copy.pull_request = pull_request.num

    def _ensure_visibility(self) -> None:
        """Raise `InputError` if the repository's visibility differs from `copy.private`.

        `create_repo` ignores `private` for an existing repository.
        """
        is_private = bool(self.api.dataset_info(self.repository, expand=["private"]).private)
        if is_private != self.copy.private:
            actual, action = ("private", "omit") if is_private else ("public", "pass")
            raise InputError(
                f"{self.repository} exists and is {actual}. Change its visibility on the Hub, or "
                f"{action} --public-repository (“Public repository” on the release's page)."
            )

    def upload_files(self, directory: Path, names: Sequence[str]) -> Iterator[int]:
        from huggingface_hub import CommitOperationAdd

        self.api.create_commit(
            self.repository,
            [CommitOperationAdd(name, directory / name) for name in names],
            commit_message=self.title,
            repo_type="dataset",
            revision=self._branch,
        )
        yield len(names)

    def finish_upload(self, build: Build) -> None:
        """Delete the previous version's stale files, then merge the pull request and tag it."""
        from huggingface_hub import CommitOperationDelete

        number = self.copy.pull_request or 0
        pull_request = self.api.get_discussion_details(self.repository, number, repo_type="dataset")
        if pull_request.status != "merged":
            language = self.copy.release.about["language"]
            managed_prefixes = (
                *(f"{language}-{name}/" for name in CONFIGURATIONS),
                "map.svg",
                "changes.json",
            )
            remote_names = self.api.list_repo_files(
                self.repository, repo_type="dataset", revision=self._branch
            )
            checksums = get_build_checksums(build)
            if stale := [
                name
                for name in remote_names
                if name.startswith(managed_prefixes) and name not in checksums
            ]:
                self.api.create_commit(
                    self.repository,
                    [CommitOperationDelete(name) for name in stale],
                    commit_message="Remove the previous version's files",
                    repo_type="dataset",
                    revision=self._branch,
                )
            if pull_request.status == "draft":
                self.api.change_discussion_status(
                    self.repository, number, "open", repo_type="dataset"
                )
            self.api.merge_pull_request(self.repository, number, repo_type="dataset")
        # `create_tag` leaves an existing tag on its old commit.
        tag = self.copy.release.version
        refs = self.api.list_repo_refs(self.repository, repo_type="dataset")
        if tag in [ref.name for ref in refs.tags]:
            self.api.delete_tag(self.repository, tag=tag, repo_type="dataset")
        self.api.create_tag(self.repository, tag=tag, repo_type="dataset")
