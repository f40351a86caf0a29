/* Preloaded into every program of a rehearsal. A socket that is bound to any address is bound to loopback instead. */
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t size) {
  struct sockaddr_in four;
  struct sockaddr_in6 six;
  int type = 0, only_six = 0;
  socklen_t length = sizeof type;

  /* A resolver binds its UDP socket, and must still reach the name server. */
  if (!address || getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &length) || type != SOCK_STREAM)
    return syscall(SYS_bind, socket, address, size);
  if (address->sa_family == AF_INET && size >= sizeof four) {
    memcpy(&four, address, sizeof four);
    if (four.sin_addr.s_addr == htonl(INADDR_ANY)) four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &four, sizeof four);
  }
  if (address->sa_family == AF_INET6 && size >= sizeof six) {
    memcpy(&six, address, sizeof six);
    if (IN6_IS_ADDR_UNSPECIFIED(&six.sin6_addr)) {
      /* The nodes' names stand for 127.0.0.1, so a socket for both families gets that, as ::ffff:127.0.0.1. */
      static const unsigned char mapped[16] = {[10] = 255, 255, 127, 0, 0, 1};
      getsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &only_six, &length);
      memcpy(&six.sin6_addr, only_six ? (const void *)&in6addr_loopback : mapped, sizeof mapped);
    }
    return syscall(SYS_bind, socket, &six, sizeof six);
  }
  return syscall(SYS_bind, socket, address, size);
}
