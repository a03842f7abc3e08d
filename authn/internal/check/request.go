package check

import (
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"

	"jr2.local/kit/api"
)

// ObserveMark is the context extension by which Envoy says that a route only observes. It comes
// from the route, so no client can set it.
const ObserveMark = "observe"

// maxAuthorization bounds the header, in bytes. It leaves room for a JWT with hundreds of groups.
const maxAuthorization = 16 << 10

// request is what a check looks at.
type request struct {
	// credential is empty only when there is no Authorization header.
	credential string
	onBehalfOf string
	observes   bool
}

func readRequest(attributes *authv3.AttributeContext) (r request, err error) {
	_, r.observes = attributes.GetContextExtensions()[ObserveMark]
	var authorizations, claims []string
	for _, header := range attributes.GetRequest().GetHttp().GetHeaderMap().GetHeaders() {
		switch header.GetKey() {
		case "authorization":
			authorizations = append(authorizations, string(header.GetRawValue()))
		case api.HeaderOnBehalfOf:
			claims = append(claims, string(header.GetRawValue()))
		}
	}
	if r.credential, err = readCredential(authorizations); err != nil {
		return r, err
	}
	r.onBehalfOf, err = readClaim(claims)
	return r, err
}

func readCredential(headers []string) (string, error) {
	if len(headers) == 0 {
		return "", nil
	}
	scheme, credential, _ := strings.Cut(headers[0], " ")
	credential = strings.TrimLeft(credential, " ")
	// Envoy joins repeated Authorization headers with a comma, which no bearer token holds.
	repeated := len(headers) > 1 || strings.Contains(credential, ",")
	if repeated || len(headers[0]) > maxAuthorization || !strings.EqualFold(scheme, "Bearer") || credential == "" {
		return "", api.Unauthorized()
	}
	return credential, nil
}

func readClaim(headers []string) (string, error) {
	if len(headers) == 0 {
		return "", nil
	}
	claim := headers[0]
	switch {
	case len(headers) > 1:
		return "", api.Errorf(http.StatusBadRequest, "%s is given more than once", api.HeaderOnBehalfOf)
	case !utf8.ValidString(claim) || strings.ContainsFunc(claim, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", api.Errorf(http.StatusBadRequest, "%s must be printable text in UTF-8", api.HeaderOnBehalfOf)
	case utf8.RuneCountInString(claim) > api.MaxHeaderText:
		return "", api.Errorf(http.StatusBadRequest, "%s is longer than %d characters", api.HeaderOnBehalfOf, api.MaxHeaderText)
	}
	return claim, nil
}
