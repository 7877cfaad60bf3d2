"""The API's refusals."""

STATUSES = {
    "json_error": 400,
    "unauthorized": 401,
    "token_readonly": 401,
    "forbidden": 403,
    "resource_limit_exceeded": 403,
    "not_found": 404,
    "firewall_resource_not_found": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "uniqueness_error": 409,
    "deprecated_api_endpoint": 410,
    "primary_ip_version_mismatch": 412,
    "resource_unavailable": 412,
    "source_port_already_used": 412,
    "locked": 423,
    "protected": 423,
    "rate_limit_exceeded": 429,
    "server_error": 500,
    "unavailable": 503,
}


class ApiError(Exception):
    def __init__(self, code, message, details=None):
        super().__init__(f"{message} ({code})")
        self.code, self.status = code, STATUSES.get(code, 422)
        self.body = {"error": {"code": code, "message": message, "details": details}}


def invalid(field, why):
    details = {"fields": [{"name": field, "messages": [why]}]}
    return ApiError("invalid_input", f"invalid input in field '{field}': {why}", details)


def not_unique(field, message):
    return ApiError("uniqueness_error", message, {"fields": [{"name": field}]})


def over_limit(name):
    message = f"{name.replace('_', ' ')} limit exceeded"
    return ApiError("resource_limit_exceeded", message, {"limits": [{"name": f"{name}_limit"}]})


class Fields(dict):
    """An object in a request's body. Reading a field that it lacks refuses the request."""

    def __missing__(self, field):
        raise invalid(field, "is required")
