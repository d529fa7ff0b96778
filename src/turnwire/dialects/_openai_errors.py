"""The error object that OpenAI's two APIs share, and that Nodexa's follows."""

from .. import ServerError
from ..seam import JSONObject
from ..seam.writing import type_for

_TYPES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "insufficient_quota": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "server_error": 500,
}


def error_object_of(error: ServerError) -> JSONObject:
    """The object that goes under `error`. Its `code` is free text, so any API's word fits there."""
    own_type = type_for(error, _TYPES)
    code = error.code or (error.type if error.type != own_type else None)
    return {"message": error.message, "type": own_type, "param": None, "code": code}
