package fetch

import (
	"context"
	"time"
)

// A 404 comes from an engine whose metrics are off, and also from a proxy whose engine has gone. A version route tells which.

// lifePause keeps those extra requests rare.
const lifePause = time.Minute

// signOfLife is what the version routes said while the server had no metrics page.
type signOfLife struct {
	askedAt time.Time
	// runtime names the one whose route answered, if any did.
	runtime string
}

func (s *session) answersOnAnotherRoute(ctx context.Context) bool {
	if time.Since(s.life.askedAt) < lifePause {
		return s.life.runtime != ""
	}
	s.life = signOfLife{askedAt: time.Now()}
	ctx, cancel := context.WithTimeout(ctx, sideWait(s.Deadline))
	defer cancel()
	for _, runtime := range s.candidates(s.knownRuntime(s.Mappings)) {
		for _, route := range runtime.VersionRoutes {
			if _, asked := s.replies[route.Path]; !asked {
				s.askJSON(ctx, route.Path, runtime)
			}
			if s.replies[route.Path].versions[route].version != "" {
				s.life.runtime = runtime.Name
				return true
			}
		}
	}
	return false
}
