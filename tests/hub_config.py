"""JupyterHub for test_hub.py: loopback only, with a home folder for each user and no system accounts."""

import os

from jupyterhub.proxy import Proxy


class Direct(Proxy):
    """Only remembers routes, so that the tests need no Node.js. They talk to each server at its own port."""

    should_start = False
    routes = {}

    async def add_route(self, routespec, target, data):
        self.routes[routespec] = {"routespec": routespec, "target": target, "data": data}

    async def delete_route(self, routespec):
        self.routes.pop(routespec, None)

    async def get_all_routes(self):
        return dict(self.routes)


c = get_config()  # noqa: F821
c.JupyterHub.proxy_class = Direct
c.JupyterHub.bind_url = c.JupyterHub.hub_bind_url = os.environ["HUB_URL"]
c.JupyterHub.authenticator_class = "null"
c.Authenticator.allowed_users = {"one", "two"}
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = os.getcwd() + "/{username}"
c.Spawner.args = ["--allow-root"]
c.Spawner.http_timeout = 120
c.Spawner.env_keep = ["PATH", "JUPYTER_PATH"]
c.Spawner.environment = {"CUPRITE_MEMORY_LIMIT": "64M"}
c.JupyterHub.services = [{"name": "test", "api_token": os.environ["HUB_TOKEN"]}]
c.JupyterHub.load_roles = [
    {"name": "test", "services": ["test"], "scopes": ["admin:users", "admin:servers", "access:servers", "proxy"]}
]
