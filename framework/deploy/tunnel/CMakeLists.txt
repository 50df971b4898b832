faust_part(faust_tunnel frame.cpp passage.cpp store_socket.cpp tunnel.cpp wire.cpp)
target_link_libraries(faust_tunnel PUBLIC faust_advert)
