package gateway

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/api"
)

func allows(patterns []string, request string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(request)
	})
}

// In a policy * matches slashes too, so a name that looks like a verb must not open another permission's route.
func TestAGrantReachesItsOwnRoutesAndNoOther(t *testing.T) {
	grants := map[api.Permission][]string{}
	for _, permission := range api.Permissions {
		grants[permission] = PatternsOf(permission)
	}
	for _, route := range api.Routes() {
		for _, name := range []string{"x", "stop", "approve", "admin", "v1/runs/x/stop"} {
			path := variable.ReplaceAllString(route.Path, name)
			request, admins := route.Method+path, route.Method+AdminPrefix+path
			if allows(AdminPatterns(), request) || !allows(AdminPatterns(), admins) {
				t.Errorf("the administrator's grant is wrong for %s", request)
			}
			for permission, patterns := range grants {
				if allows(patterns, request) != (permission == route.Permission) || allows(patterns, admins) {
					t.Errorf("the grant of %s is wrong for %s", permission, request)
				}
			}
		}
	}
}
