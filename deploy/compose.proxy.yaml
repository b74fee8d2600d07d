# For a proxy of your own on this host, in place of the portal's HTTPS. It needs Compose 2.24.4.
services:
  portal:
    command: [serve, --host, 0.0.0.0]
    environment:
      PORTAL_TRUSTED_PROXIES: ${PORTAL_TRUSTED_PROXIES:-1}
    ports: !override ["127.0.0.1:8000:8000"]
