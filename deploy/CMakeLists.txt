# What is installed, and the Debian packages that hold it. `./run package` builds them.

set(units lib/systemd/system)

function(install_program program component)
    install(TARGETS ${program} COMPONENT ${component})
    install(FILES shell/completion.bash RENAME ${program} COMPONENT ${component}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    # A cross build can ask a program for its help only through an emulator.
    if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
        add_custom_command(OUTPUT ${program}.1.gz DEPENDS ${program} shell/manual.sh
                           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/shell/manual.sh ${program}.1.gz
                                   ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>)
        add_custom_target(${program}-manual DEPENDS ${program}.1.gz)
        add_dependencies(installed ${program}-manual)
        install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
                COMPONENT ${component})
    endif()
endfunction()

function(install_unit unit component)
    install(FILES systemd/${unit} DESTINATION ${units} COMPONENT ${component})
    install(FILES systemd/hardening.conf ${ARGN} DESTINATION ${units}/${unit}.d COMPONENT ${component})
endfunction()

# The package's services run as a user of its name, and their options start as copies of these files.
function(install_services component user units extra_step)
    install(FILES ${ARGN} DESTINATION ${CMAKE_INSTALL_DATADIR}/weldloop/${user} COMPONENT ${component})
    foreach(script postinst prerm)
        configure_file(debian/${script}.in ${component}/${script} @ONLY
                       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
        list(APPEND scripts ${CMAKE_CURRENT_BINARY_DIR}/${component}/${script})
    endforeach()
    string(TOUPPER ${component} upper)
    set(CPACK_DEBIAN_${upper}_PACKAGE_CONTROL_EXTRA ${scripts} PARENT_SCOPE)
endfunction()

function(name_package component name summary)
    string(TOUPPER ${component} upper)
    set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${name} PARENT_SCOPE)
    set(CPACK_DEBIAN_${upper}_DESCRIPTION ${summary} PARENT_SCOPE)
    set(CPACK_DEBIAN_${upper}_PACKAGE_DEPENDS "${ARGN}" PARENT_SCOPE)
    install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${name}
            COMPONENT ${component})
endfunction()

add_custom_target(installed ALL)
add_dependencies(installed programs)

name_package(edge weldloop-edge "The agents of a welding cell." "passwd")
name_package(library libweldloop${PROJECT_VERSION_MAJOR} "The predictor agent as a C library.")
name_package(development libweldloop-dev "The library's header, example, and pkg-config and CMake files."
             "libweldloop${PROJECT_VERSION_MAJOR} (= ${PROJECT_VERSION})")

install_program(weldloop-edge edge)
install_unit(weldloop-edge@.service edge systemd/ports.conf)
install(FILES systemd/thermal.conf DESTINATION ${units}/weldloop-edge@thermal.service.d COMPONENT edge)
install_services(edge weldloop-edge "'weldloop-edge@*'" "install -d -g weldloop-edge -m 2770 /var/spool/weldloop-camera"
                 config/predictor.conf config/labeler.conf config/thermal.conf)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/
        DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weldloop-edge COMPONENT edge)

if(WELDLOOP_CLOUD)
    name_package(cloud weldloop "The server, its console, the trainer and the command line."
                 "weldloop-edge (= ${PROJECT_VERSION}), postgresql-client-15, libopenblas0-openmp")
    set(CPACK_DEBIAN_CLOUD_PACKAGE_RECOMMENDS postgresql-15) # for the demo, and a server with no other database
    set_target_properties(weldloop-trainer PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # another libtorch than Debian's
    foreach(program weldloop weldloop-server weldloop-trainer)
        install_program(${program} cloud)
    endforeach()
    install_unit(weldloop-server.service cloud)
    install_unit(weldloop-trainer.service cloud)
    install_services(cloud weldloop "weldloop-trainer weldloop-server" "" config/server.conf config/trainer.conf)
    install(FILES prometheus/alerts.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/weldloop COMPONENT cloud)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "weldloop")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "foresees unstable robot welds, and keeps learning")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
