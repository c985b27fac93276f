"""Objects in S3 or a store that speaks its protocol, set up by the usual AWS variables."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

from raywd.errors import StorageError, UsageError
from raywd.storage.location import ChangedError, Entry, Location, MissingError, UnreachableError

T = TypeVar("T")

# Pauses between attempts at a request that may yet succeed.
_BACK_OFF_S = (0.1, 0.2, 0.4, 0.8, 1.5, 2.0, 3.0)
_STALL_S = 15
_LARGEST_UNASKED_BODY = 1 << 20
_BAD_CREDENTIALS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"}
_connecting = threading.Lock()


@dataclass(frozen=True)
class S3Path(Location):
    anonymous: bool = False

    def stat(self) -> Entry:
        if not self._address["Key"]:
            raise MissingError(f"{self}: not a file")
        head = self._call("head_object", **self._address)
        return Entry(
            self.uri, head["ContentLength"], head["ETag"], head["LastModified"].timestamp()
        )

    def walk(self, on_fault: Callable[[str, str], None] | None = None) -> Iterator[Entry]:
        bucket, key = self._address.values()
        query = {"Bucket": bucket, "Prefix": f"{key}/" if key else ""}
        while True:
            page = self._call("list_objects_v2", **query)
            for item in page.get("Contents", ()):
                if not item["Key"].endswith("/"):
                    uri = f"s3://{bucket}/{item['Key']}"
                    yield Entry(uri, item["Size"], item["ETag"], item["LastModified"].timestamp())
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def read(self) -> bytes:
        return self._get()

    def write(self, data: bytes | memoryview) -> None:
        self._call("put_object", Body=bytes(data), **self._address)

    def create(self, data: bytes) -> bool:
        try:
            self._call("put_object", Body=data, IfNoneMatch="*", **self._address)
        except FileExistsError:
            return False
        return True

    def move_to(self, target: Location) -> None:
        self._call("copy_object", CopySource=self._address, **S3Path(target.uri)._address)
        self.delete()

    def delete(self) -> None:
        with suppress(MissingError):
            self._call("delete_object", **self._address)

    def _read_range(self, start: int, stop: int) -> bytes:
        return self._get(Range=f"bytes={start}-{stop - 1}")

    def _read_version(self, start: int, stop: int, version: str) -> bytes:
        try:
            return self._get(Range=f"bytes={start}-{stop - 1}", IfMatch=version)
        except FileExistsError:
            raise ChangedError(self.uri) from None

    def _get(self, **conditions: str) -> bytes:
        return self._request(lambda s3: s3.get_object(**self._address, **conditions)["Body"].read())

    @property
    def _address(self) -> dict[str, str]:
        bucket, _, key = self.uri.removeprefix("s3://").partition("/")
        return {"Bucket": bucket, "Key": key}

    def _call(self, method: str, **arguments: Any) -> Any:
        return self._request(lambda s3: getattr(s3, method)(**arguments))

    def _request(self, send: Callable[[Any], T]) -> T:
        variables = sorted((name, os.environ[name]) for name in os.environ if name[:4] == "AWS_")
        pauses = iter(_BACK_OFF_S)
        while True:
            try:
                with _connecting:
                    client = _connect(self.anonymous, tuple(variables))
                return send(client)
            except Exception as error:  # botocore and urllib3 share no base class.
                if final := self._final_error(error):
                    raise final from error
                if (pause := next(pauses, None)) is None:
                    # The endpoint's URL is quoted, and may hold a password.
                    cause = re.sub(r"://\S*@", "://", str(error)) or type(error).__name__
                    raise UnreachableError(f"{self}: {cause}") from error
                time.sleep(pause)

    def _final_error(self, error: Exception) -> Exception | None:
        """The error to report, unless another attempt could succeed."""
        from botocore import exceptions

        reply = error.response if isinstance(error, exceptions.ClientError) else {}
        code = reply.get("Error", {}).get("Code")
        status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        if code == "PreconditionFailed":
            return FileExistsError(self.uri)
        if code == "NoSuchBucket":
            return UsageError(f"{self}: there is no bucket '{self._address['Bucket']}'")
        if code in _BAD_CREDENTIALS:
            return StorageError(f"{self}: the AWS credentials were refused ({code})")
        if status == 404:
            return MissingError(f"{self}: no such object")
        if status in (401, 403) and code in ("401", "403", "AccessDenied"):
            return StorageError(f"{self}: access denied; check the AWS credentials")
        wrong_call = (
            exceptions.ParamValidationError,
            exceptions.PartialCredentialsError,
            exceptions.ProfileNotFound,
        )
        if isinstance(error, wrong_call):
            return UsageError(f"{self}: {' '.join(str(error).split())}")
        if _is_lasting_refusal(status, str(code)):
            return StorageError(f"{self}: {reply['Error'].get('Message', 'refused')} ({code})")
        return None


def _is_lasting_refusal(status: int, code: str) -> bool:
    """Some replies blame the request, though a second attempt may succeed."""
    may_pass = (
        status in (408, 409, 429)
        or code in ("BadDigest", "IncompleteBody", "RequestTimeout")
        or "Throttl" in code
    )
    return (300 <= status < 500 or status == 501) and not may_pass


@cache
def _connect(anonymous: bool, _aws_variables: tuple[tuple[str, str], ...]) -> Any:
    """One client for each configuration. With no credentials anywhere, requests go unsigned.

    It is botocore's own, which takes half the CPU time of an asynchronous one for each byte.
    """
    import botocore.config
    import botocore.handlers
    import botocore.session

    session = botocore.session.get_session()
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_time)
    session.unregister("before-call.s3", botocore.handlers.add_expect_header)
    session.register("before-call.s3.PutObject", _ask_before_sending_much)
    unsigned = anonymous or session.get_credentials() is None
    config = botocore.config.Config(
        signature_version=botocore.UNSIGNED if unsigned else None,
        connect_timeout=5,
        read_timeout=_STALL_S,
        max_pool_connections=32,
        # `_request` retries, so that two layers do not multiply their waits.
        retries={"total_max_attempts": 1},
    )
    return session.create_client("s3", config=config)


def _ask_before_sending_much(params: dict[str, Any], **_: Any) -> None:
    """Asking costs a round trip, but a refusal in the middle of a body looks like a broken link."""
    from botocore.utils import determine_content_length

    if determine_content_length(params["body"]) > _LARGEST_UNASKED_BODY:
        params["headers"]["Expect"] = "100-continue"


def _time(text: str) -> datetime:
    """botocore's own parser takes most of a listing's time."""
    return datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
