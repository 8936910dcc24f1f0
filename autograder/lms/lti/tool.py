"""How this course presents itself to an LMS: its key, its registration, and its links."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

import requests
from pylti1p3.deep_link import DeepLink
from pylti1p3.deep_link_resource import DeepLinkResource
from pylti1p3.dynamic_registration import generate_key_pair
from pylti1p3.lineitem import LineItem
from pylti1p3.registration import Registration

from ...course.folder import Course
from ...course.settings import Platform
from ...errors import Refusal
from ...storage import private_folder, write_file

SPEC = "https://purl.imsglobal.org/spec"
SCOPES = {
    "scores": f"{SPEC}/lti-ags/scope/score",
    "columns": f"{SPEC}/lti-ags/scope/lineitem",
    "results": f"{SPEC}/lti-ags/scope/result.readonly",
    "roster": f"{SPEC}/lti-nrps/scope/contextmembership.readonly",
}
PATIENCE = 20  # seconds, for each answer from the LMS
_TOOL = f"{SPEC}/lti-tool-configuration"


def keys(course: Course) -> tuple[str, str]:
    """The private key and the public one, as PEM."""
    path = private_folder(course.root / "private") / "lti.pem"
    if not path.exists():
        with course.lock("keying"):
            if not path.exists():
                write_file(path, "\n".join(generate_key_pair(2048)).encode(), private=True)
    private, _, public = path.read_text().partition("\n\n")
    if "PRIVATE KEY" not in private or "PUBLIC KEY" not in public:
        raise Refusal(f"{path} is damaged. Put back a copy of it, or delete it to have a new key made.")
    return private, public


@cache
def key_set(public: str) -> dict[str, Any]:
    return {"keys": [Registration.get_jwk(public)]}


def registration(course: Course, platform: Platform) -> Registration:
    private, public = keys(course)
    own: Registration = Registration().set_tool_private_key(private).set_tool_public_key(public)
    return (
        own.set_issuer(platform.issuer)
        .set_client_id(platform.client_id)
        .set_auth_token_url(platform.token_url)
    )


def register_with(configuration_url: str, token: str, name: str, address: str) -> Platform:
    """The library's own class sends no token with the first request, which Canvas asks for."""
    launch, headers = f"{address}/lti/launch", {"Authorization": f"Bearer {token}"} if token else {}
    picker: dict[str, object] = {"type": "LtiDeepLinkingRequest", "target_link_uri": launch, "label": name}
    try:
        answer = requests.get(configuration_url, headers=headers, timeout=PATIENCE)
        answer.raise_for_status()
        offered = answer.json()
        if urlsplit(offered["registration_endpoint"]).netloc != urlsplit(configuration_url).netloc:
            raise ValueError("it names another host to register with")
        if offered.get(f"{SPEC}/lti-platform-configuration", {}).get("product_family_code") == "canvas":
            picker |= {"placements": ["assignment_selection"]}
        wanted: dict[str, Any] = {
            "application_type": "web",
            "client_name": name,
            "response_types": ["id_token"],
            "grant_types": ["implicit", "client_credentials"],
            "token_endpoint_auth_method": "private_key_jwt",
            "initiate_login_uri": f"{address}/lti/login",
            "redirect_uris": [launch],
            "jwks_uri": f"{address}/lti/jwks",
            "scope": " ".join(SCOPES.values()),
            _TOOL: {
                "domain": urlsplit(address).netloc,
                "target_link_uri": launch,
                "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
                "messages": [picker],
                "https://canvas.instructure.com/lti/privacy_level": "public",
            },
        }
        answer = requests.post(
            offered["registration_endpoint"], json=wanted, headers=headers, timeout=PATIENCE
        )
        answer.raise_for_status()
        return Platform(
            issuer=str(offered["issuer"]),
            client_id=str(answer.json()["client_id"]),
            auth_url=str(offered["authorization_endpoint"]),
            token_url=str(offered["token_endpoint"]),
            jwks_url=str(offered["jwks_uri"]),
        )
    except (requests.RequestException, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"The LMS did not complete the registration: {type(error).__name__}: {error}") from None


def picked(own: Registration, deployment: str, request: Any, launch: str, name: str, points: float) -> str:
    """The signed message that adds this assignment, with its grade column, to the LMS's course."""
    column = LineItem().set_label(name).set_score_maximum(points).set_resource_id(name).set_tag(name)
    link = DeepLinkResource().set_title(name).set_url(launch).set_custom_params({"assignment": name})
    return DeepLink(own, deployment, request).get_response_jwt([link.set_lineitem(column)])
