package config

import (
	"bytes"
	"cmp"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// checkHTTPClient opens every file that the client names. The library would not until its first request.
func checkHTTPClient(at yamlfile.Node, client *promconfig.HTTPClientConfig) error {
	if client == nil {
		return nil
	}
	type secretFile struct {
		at   yamlfile.Node
		path string
	}
	files := []secretFile{{at.Key("bearer_token_file"), client.BearerTokenFile}}
	if auth := client.Authorization; auth != nil {
		files = append(files, secretFile{at.Key("authorization").Key("credentials_file"), auth.CredentialsFile})
	}
	if auth := client.BasicAuth; auth != nil {
		files = append(files,
			secretFile{at.Key("basic_auth").Key("username_file"), auth.UsernameFile},
			secretFile{at.Key("basic_auth").Key("password_file"), auth.PasswordFile})
	}
	if auth := client.OAuth2; auth != nil {
		files = append(files,
			secretFile{at.Key("oauth2").Key("client_secret_file"), auth.ClientSecretFile},
			secretFile{at.Key("oauth2").Key("client_certificate_key_file"), auth.ClientCertificateKeyFile})
		if err := checkTLS(at.Key("oauth2").Key("tls_config"), auth.TLSConfig); err != nil {
			return err
		}
	}
	if err := checkTLS(at.Key("tls_config"), client.TLSConfig); err != nil {
		return err
	}
	if client.HTTPHeaders != nil {
		for name, header := range client.HTTPHeaders.Headers {
			for _, path := range header.Files {
				files = append(files, secretFile{at.Key("http_headers").Key(name).Key("files"), path})
			}
		}
	}
	for _, file := range files {
		if file.path == "" {
			continue
		}
		content, err := yamlfile.Read(file.path)
		if err != nil {
			return file.at.Errorf("%w", setting.WithoutPath(err))
		}
		if len(bytes.TrimSpace(content)) == 0 {
			return file.at.Errorf("%s is empty", file.path)
		}
		if bytes.IndexByte(content, 0) >= 0 {
			return file.at.Errorf("%s holds zero bytes, as UTF-16 text does; save it as UTF-8", file.path)
		}
		if len(setting.TrimBOM(content)) < len(content) { // The library reads this file itself, and would keep the mark.
			return file.at.Errorf("%s starts with a byte order mark, which would be sent as part of the secret; save it without one", file.path)
		}
	}
	if _, err := promconfig.NewClientFromConfig(*client, "check"); err != nil {
		return at.Errorf("%w", err)
	}
	return nil
}

// checkTLS opens the files of a client certificate, whose names the library's errors would repeat.
func checkTLS(at yamlfile.Node, settings promconfig.TLSConfig) error {
	open := func(key, path string) error {
		if path == "" {
			return nil
		}
		if _, err := yamlfile.Read(path); err != nil {
			return at.Key(key).Errorf("%w", setting.WithoutPath(err))
		}
		return nil
	}
	return cmp.Or(open("cert_file", settings.CertFile), open("key_file", settings.KeyFile))
}

func checkTokenFile(at yamlfile.Node, path string) error {
	if _, err := setting.ReadToken(path); err != nil {
		return at.Errorf("%w", err)
	}
	return nil
}
