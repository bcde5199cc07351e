package artifact

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/netguard"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func web(l model.HTTPLocation) model.Artifact {
	return model.Artifact{Name: "a", Location: &model.Location{HTTP: &l}}
}

func TestHTTP(t *testing.T) {
	var stored sync.Map
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		content, found := stored.Load(r.URL.Path)
		switch {
		case user != "ada" || password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/f", http.StatusTemporaryRedirect)
		case r.URL.Path == "/login":
			http.Redirect(w, r, "/f", http.StatusFound)
		case r.URL.Path == "/short":
			w.Header().Set("Content-Length", "10")
		case r.Method == http.MethodPut && r.ContentLength >= 0:
			stored.Store(r.URL.Path, string(body))
		case found:
			fmt.Fprint(w, content)
		default:
			http.NotFound(w, r)
		}
	})
	at := func(path string) model.Artifact {
		return web(model.HTTPLocation{URL: url + path, Username: ref("user"), Password: ref("password")})
	}
	r, content := newRig(t), files{"a": "1", "b": "2"}
	r.fetch(r.save(at("/moved"), content), content)
	r.fetch(with(at("/f"), "b"), files{".": "2"})
	stored.Store("/dir/50% x", "3")
	r.fetch(with(at("/dir"), "50% x"), files{".": "3"})
	r.missing(at("/nothing?sig=hunter2"))
	r.refuse(at("/short"), "unexpected EOF")
	r.refuse(web(model.HTTPLocation{URL: url + "/f"}), "401 Unauthorized")
	_, err := r.mover.Save(t.Context(), testTask, at("/login"), testSecrets, content.write(t))
	checkError(t, err, "stores nothing")

	r.mover = New(Config{Transport: netguard.Transport()})
	r.refuse(at("/f?sig=hunter2"), "loopback")
}

func TestHTTPCredentialsStayAtTheirHost(t *testing.T) {
	show := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s,%s,%s", r.Header.Get("Authorization"), r.Header.Get("X-Secret"), r.Header.Get("X-Plain"))
	}
	elsewhere := serve(t, show)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		id, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/away":
			http.Redirect(w, r, elsewhere, http.StatusFound)
		case r.URL.Path != "/token":
			show(w, r)
		case id != "ada" || password != "hunter2":
			http.Error(w, "wrong: "+r.FormValue("client_secret"), http.StatusUnauthorized)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": "%s-%s"}`, r.FormValue("scope"), r.FormValue("audience"))
		}
	})
	r := newRig(t)
	r.secrets = secret.Static{"s": {"user": "ada", "password": "hunter2", "url": url + "/token"}}
	l := model.HTTPLocation{
		URL:     url,
		Headers: []model.Header{{Name: "X-Secret", Secret: ref("user")}, {Name: "X-Plain", Value: "p"}},
		OAuth2: &model.OAuth2{
			ClientID: ref("user"), ClientSecret: ref("password"), TokenURL: ref("url"),
			Scopes: []string{"read"}, Params: map[string]string{"audience": "files"},
		},
	}
	r.fetch(web(l), files{".": "Bearer read-files,ada,p"})
	l.URL += "/away"
	r.fetch(web(l), files{".": ",,p"})
	l.OAuth2.ClientID = ref("password")
	r.refuse(web(l), "OAuth2 token: the server answered 401")
}

func TestHTTPClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.TLS.PeerCertificates))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	encode := func(kind string, der []byte) string {
		return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	r := rig{t, New(Config{Transport: server.Client().Transport.(*http.Transport)}), secret.Static{
		"s": {"cert": encode("CERTIFICATE", server.Certificate().Raw), "key": encode("PRIVATE KEY", key)},
	}}
	r.fetch(web(model.HTTPLocation{URL: server.URL, ClientCert: ref("cert"), ClientKey: ref("key")}), files{".": "1"})
	r.fetch(web(model.HTTPLocation{URL: server.URL}), files{".": "0"})
	r.refuse(web(model.HTTPLocation{URL: server.URL, ClientCert: ref("cert")}), "must be a pair")
}

func TestASilentServerEndsTheTransfer(t *testing.T) {
	over := make(chan struct{})
	defer close(over)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/half" {
			fmt.Fprint(w, "the start")
			w.(http.Flusher).Flush()
		}
		<-over
	})
	r := newRig(t)
	r.mover.stallTimeout = 50 * time.Millisecond
	r.refuse(web(model.HTTPLocation{URL: url + "/half"}), "silent for 50ms")
	_, err := r.mover.Save(t.Context(), testTask, web(model.HTTPLocation{URL: url}), nil, files{".": "x"}.write(t))
	checkError(t, err, "silent for 50ms")
}
