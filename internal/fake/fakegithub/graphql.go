package fakegithub

import (
	"net/http"
	"strings"
)

// routeGraphQL answers the query for the token's own login.
func (s *Server) routeGraphQL() {
	s.mux.HandleFunc("POST /api/graphql", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var in struct{ Query string }
		who, ok := s.authorize(w, r, "")
		if !ok || !(call{w, r, who}).decode(&in) {
			return
		}
		if strings.Join(strings.Fields(in.Query), "") != "query{viewer{login}}" {
			reply(w, http.StatusOK, object{"errors": []object{{"message": "The fake does not know this query"}}})
			return
		}
		reply(w, http.StatusOK, object{"data": object{"viewer": object{"login": who.Login}}})
	})
}
