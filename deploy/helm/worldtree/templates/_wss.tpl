{{/* nginx's files. Paths are relative: to these files for what is read, and to /tmp for what is written. */}}
{{- define "worldtree.wssFiles" -}}
{{- $wss := .Values.wss -}}
nginx.conf: |
  worker_processes {{ int $wss.workers }};
  worker_rlimit_nofile 21000;
  pid nginx.pid;
  error_log stderr warn;
  events {
      worker_connections 20100;
  }
  http {
      {{- range list "client_body" "proxy" "fastcgi" "uwsgi" "scgi" }}
      {{ . }}_temp_path {{ . }};
      {{- end }}
      access_log off;
      # With a variable in its name a certificate is read at each handshake, so a renewal needs no reload.
      geo $wss_tls {
          default tls;
      }
      include wss.conf;
  }
wss.conf: |
  {{- .Files.Get "files/wss.conf" | trim | nindent 2 }}
wss-site.conf: |
  listen 8443 ssl;
  {{- if $wss.listenIPv6 }}
  listen [::]:8443 ssl;
  {{- end }}
  ssl_certificate $wss_tls.crt;
  ssl_certificate_key $wss_tls.key;
  access_log /dev/stdout wss;
  # Lesser errors quote the request, which may hold a ticket.
  error_log stderr crit;
wss-networks.conf: |
  {{- range $wss.networks }}
  {{ . }} 1;
  {{- end }}
wss-ports.conf: |
  {{ include "worldtree.portAsAddress" $wss.ports.min }}-{{ include "worldtree.portAsAddress" $wss.ports.max }} 1;
{{- end }}

{{- define "worldtree.portAsAddress" -}}
{{ printf "0.%d.%02d.%02d" (div . 10000) (mod (div . 100) 100) (mod . 100) }}
{{- end }}
