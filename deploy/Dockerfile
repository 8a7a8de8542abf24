# From the checkout's root: docker build --file deploy/Dockerfile --tag turnpike .
FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY . .
# The install builds dist/. The prune leaves only what a gateway loads, in the lockfile's versions.
RUN npm ci --no-audit --no-fund
RUN npm pkg delete workspaces devDependencies scripts && rm -r apps packages && npm prune --no-audit --no-fund --ignore-scripts
RUN mkdir image && mv LICENSE package.json bin dist node_modules image

FROM node:24-bookworm-slim
COPY --from=build /source/image /opt/turnpike
RUN ln -s /opt/turnpike/bin/turnpike.js /usr/local/bin/turnpike && install -d -o 1000 -g 1000 -m 700 /var/lib/turnpike
# Without stateDir in the config, the state goes to /var/lib/turnpike.
ENV XDG_STATE_HOME=/var/lib
VOLUME /var/lib/turnpike
# Commands find a turnpike.yaml that is mounted here. Without one, OPENAI_API_KEY is enough.
WORKDIR /etc/turnpike
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["node", "--eval", "fetch('http://127.0.0.1:8080/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["turnpike"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
