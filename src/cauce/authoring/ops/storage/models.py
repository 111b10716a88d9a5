"""I/O managers declared as pydantic classes. Only files that use them import this module."""

from typing import Any

from cauce.authoring.ops.resource_models import ConfigurableResource
from cauce.authoring.ops.resources import InitResourceContext, ResourceDefinition
from cauce.authoring.ops.storage.files import PickledObjectFilesystemIOManager
from cauce.authoring.ops.storage.managers import IOManager, port_field


class ConfigurableIOManagerFactory(ConfigurableResource[Any]):
    def create_io_manager(self, context: InitResourceContext) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define create_io_manager.")

    def create_resource(self, context: InitResourceContext) -> Any:
        return self.create_io_manager(context)

    @classmethod
    def input_config_schema(cls) -> Any:
        return None

    @classmethod
    def output_config_schema(cls) -> Any:
        return None

    @classmethod
    def _complete(cls, definition: ResourceDefinition) -> None:
        definition.input_field = port_field(cls.input_config_schema())
        definition.output_field = port_field(cls.output_config_schema())


class ConfigurableIOManager(ConfigurableIOManagerFactory, IOManager):
    def create_io_manager(self, context: InitResourceContext) -> Any:
        return self


class FilesystemIOManager(ConfigurableIOManagerFactory):
    base_dir: str | None = None

    def create_io_manager(self, context: InitResourceContext) -> Any:
        return PickledObjectFilesystemIOManager(self.base_dir)
